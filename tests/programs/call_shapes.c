// The ways in which compiled C calls and jumps. The counts hold for any compiler and options.
// calls: main dense_switch 1200
// calls: dense_switch first 400
// calls: dense_switch second 300
// calls: dense_switch third 100
// calls: main threaded_code 10
// calls: threaded_code first 10
// calls: main by_table 900
// calls: by_table first 300
// calls: by_table second 300
// calls: by_table third 300
// calls: main either 100
// calls: either first 50
// calls: either second 50
// calls: main calls_at_once 70
// calls: calls_at_once third 70
// calls: main loops_at_once 30
// calls: loops_at_once loops_at_once 0
// calls: loops_at_once count_down 150
// calls: main nothing 80
// calls: main identity 80
// calls: main atoi 40
// calls: main strcmp 60
// calls: copy_both memcpy 5
// calls: copy_both memmove 10
// calls: main strspn 1
// calls: lfind forward_compare 64
// calls: forward_compare compare 64
// calls: lfind compare 32
// calls: on_signal first 3
// calls: main escape 20
// calls: escape second 20
// calls: main many_callees 1
// calls: many_callees callee_0_0 3
// calls: many_callees callee_4_1 50003
// calls: many_callees callee_4_3 50003
// calls: many_callees callee_9_9 3
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define APART __attribute__((noinline, used))
#else
#define APART __attribute__((noipa))
#endif

typedef int step(int);
static volatile int sink, remaining;

APART static int first(int x)
{
    return sink += x;
}

APART static int second(int x)
{
    return sink ^= x;
}

APART static int third(int x)
{
    return sink -= x;
}

static step *volatile steps[] = {first, second, third};

APART static int dense_switch(int x)
{
    switch (x % 12) {
    case 0:
        sink++; /* fall through */
    case 1:
        return first(x);
    case 2:
        sink *= 3; /* fall through */
    case 3:
        return steps[0](x);
    case 4:
        return second(x) + 1;
    case 5:
        sink--; /* fall through */
    case 6:
        return steps[1](x) + 1;
    case 7:
        return third(x);
    case 8:
        return sink * 7;
    default:
        return 0;
    }
}

APART static int threaded_code(const unsigned char *program)
{
    static const void *const labels[] = {&&add, &&twice, &&leave};
    int value = 0;
    goto *labels[*program++];
add:
    value++;
    goto *labels[*program++];
twice:
    value *= 2;
    goto *labels[*program++];
leave:
    return steps[0](value);
}

APART static int by_table(int x)
{
    return steps[x % 3](x);
}

APART static int either(int x)
{
    return x & 1 ? first(x) : second(x);
}

APART static int calls_at_once(int x)
{
    return third(x) + 1;
}

APART static int count_down(void)
{
    return --remaining;
}

APART static int loops_at_once(int x)
{
    while (count_down())
        continue;
    return x;
}

APART static void nothing(void)
{
}

APART static int identity(int x)
{
    return x;
}

APART static void copy_both(char *to, const char *from, size_t size)
{
    memcpy(to, from, size);
    memmove(to, to + 1, size);
    memmove(to + 1, to, size);
}

APART static int compare(const void *a, const void *b)
{
    return *(const int *)a != *(const int *)b;
}

APART static int forward_compare(const void *a, const void *b)
{
    return compare(a, b);
}

APART static void on_signal(int number)
{
    first(number);
}

static jmp_buf way_out;

APART static void escape(int x)
{
    second(x);
    longjmp(way_out, 1);
}

#define TEN(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7) X(n, 8) X(n, 9)
#define HUNDRED(X) \
    TEN(X, 0) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7) TEN(X, 8) TEN(X, 9)
#define DEFINE(n, m) \
    APART static int callee_##n##_##m(int x) \
    { \
        return x + 1##n##m; \
    }
#define NAME(n, m) callee_##n##_##m,
HUNDRED(DEFINE)

/* More than the first pair table holds. */
APART static void many_callees(void)
{
    static step *volatile callees[] = {HUNDRED(NAME)};
    for (int i = 0; i < 300; i++)
        sink = callees[i % 100](sink);
    for (int i = 0; i < 200000; i++) /* enough for some to leave the table again */
        sink = callees[40 + i % 4](sink);
}

#define TIMES(n) for (volatile int i = 0; i < (n); i++)

int main(void)
{
    static const unsigned char program[] = {0, 1, 0, 1, 2};
    static char text[64] = "12";
    static int keys[32];
    step *volatile pointers[] = {calls_at_once, loops_at_once, identity, by_table};
    void (*volatile idle)(void) = nothing;
    int (*volatile parse)(const char *) = atoi;
    int (*volatile order)(const char *, const char *) = strcmp;
    size_t count = 32;
    int absent = 1;

    TIMES(1200) sink += dense_switch(i);
    TIMES(10) sink += threaded_code(program);
    TIMES(900) sink += pointers[3](i);
    TIMES(100) sink += either(i);
    TIMES(70) sink += pointers[0](i);
    TIMES(30) sink += pointers[1](remaining = 5);
    TIMES(80) idle();
    TIMES(80) sink += pointers[2](i);
    TIMES(40) sink += parse(text);
    TIMES(60) sink += order(text, text + 1);
    TIMES(5) copy_both(text + 32, text, i + 1);
    sink += strspn(text, text + 32);
    TIMES(2) sink += !lfind(&absent, keys, &count, sizeof *keys, forward_compare);
    sink += !lfind(&absent, keys, &count, sizeof *keys, compare);
    signal(SIGUSR1, on_signal);
    TIMES(3) raise(SIGUSR1);
    TIMES(20) if (!setjmp(way_out)) escape(i);
    many_callees();
    printf("%d\n", sink);
    return 0;
}
