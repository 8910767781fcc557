// A program and, with -DLIBRARY, its library, which call each other in every way. Both are counted.
// calls: main exported 10
// calls: main once 1
// calls: main forwards 20
// calls: forwards exported 20
// calls: exported replaced 30
// calls: main calls_back 40
// calls: calls_back callback 40
// calls: callback leaf 40
// calls: main picked_routine 50
// calls: main address_taken 60
#include <stdio.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
typedef int procedure(int);
procedure exported, once, replaced, leaf, picked, address_taken;
int calls_back(procedure *back, int x);

#ifdef LIBRARY
APART int replaced(int x)
{
    return x - 1000;
}

APART int exported(int x)
{
    return replaced(x);
}

APART int once(int x)
{
    return x + 1000;
}

APART int leaf(int x)
{
    return x + 2000;
}

APART int address_taken(int x)
{
    return x + 3000;
}

APART int calls_back(procedure *back, int x)
{
    return back(x);
}

APART static int picked_routine(int x)
{
    return x + 4000;
}

static procedure *pick(void)
{
    return picked_routine;
}
procedure picked __attribute__((ifunc("pick")));
#else
APART int replaced(int x)
{
    return x + 5000;
}

APART static int forwards(int x)
{
    return exported(x);
}

APART static int callback(int x)
{
    return leaf(x);
}

int main(void)
{
    procedure *volatile pointer = address_taken;
    int sum = once(1);
    for (int i = 0; i < 10; i++)
        sum += exported(i);
    for (int i = 0; i < 20; i++)
        sum += forwards(i);
    for (int i = 0; i < 40; i++)
        sum += calls_back(callback, i);
    for (int i = 0; i < 50; i++)
        sum += picked(i);
    for (int i = 0; i < 60; i++)
        sum += pointer(i);
    printf("%d\n", sum);
    return 0;
}
#endif
