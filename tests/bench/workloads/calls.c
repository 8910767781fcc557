// The worst case for a call counter: threads that do nothing but call, directly and by pointer.
// Per unit of scale, each makes 100,000,000 calls to `direct` and 20,000,000 to `indirect`.
#include "scale.h"
#include "threads.h"

static long millions;
static volatile unsigned long result;

__attribute__((noinline)) static unsigned long direct(unsigned long x)
{
    return x * 6364136223846793005u + 1;
}

__attribute__((noinline)) static unsigned long indirect(unsigned long x)
{
    return x * 2862933555777941757u + 3;
}

static unsigned long (*volatile pointer)(unsigned long) = indirect;

static void *spin(void *unused)
{
    unsigned long x = 1;
    for (long i = 0; i < millions * 1000000; i++)
        x = direct(x);
    for (long i = 0; i < millions * 200000; i++)
        x = pointer(x);
    result = x;
    return unused;
}

int main(int argc, char **argv)
{
    millions = scaled(100, argc, argv);
    on_threads(spin, argc, argv);
    return 0;
}
