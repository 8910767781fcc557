/* Calls with arguments of every kind. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

enum colour { RED, GREEN = 5, BLACK = -1 };
struct pair {
    double x;
    int n;
};
struct big {
    long words[5];
};

KEPT long integers(signed char a, unsigned short b, int c, long d, uint64_t e, bool f, char g, int h)
{
    return a + b + c + d + (long)e + f + g + h;
}

KEPT double floats(float a, int n, double b, long double c)
{
    return a + (float)n + b + (double)c;
}

KEPT enum colour next_colour(enum colour colour)
{
    return colour == RED ? GREEN : BLACK;
}

KEPT const char *same_text(const char *text, const int *number)
{
    USE(number);
    return text;
}

KEPT struct big around(struct pair pair, struct big big, double after, int last)
{
    big.words[0] += (long)(pair.x + after) + pair.n + last;
    return big;
}

int main(void)
{
    enum { PAGE = 4096 };
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char long_text[200] = "";

    mprotect(pages + PAGE, PAGE, PROT_NONE);
    memset(pages, 'e', PAGE);
    memset(long_text, 'x', sizeof long_text - 1);
    USE(integers(-1, 65535, -3, 1L << 40, UINT64_MAX, true, 'q', 8));
    USE(floats(0.1F, 2, -2.5, 1.25L));
    USE(next_colour(next_colour(RED)));
    USE(next_colour((enum colour)7));

    const char *const texts[] = {"a \"b\"\n\033\303\251", NULL, (char *)16, long_text, pages + PAGE - 3};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        USE(same_text(texts[i], i ? NULL : (int *)32));
    printf("%ld\n", around((struct pair){1, 2}, (struct big){{3}}, 4.5, 6).words[0]);
    return 0;
}
