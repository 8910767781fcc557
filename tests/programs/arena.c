/* Allocates from an arena of its own and, with -DBOEHM, from the Boehm collector. */
#include "awkward/common.h"

#ifdef BOEHM
#include <gc.h>
#endif

static void *volatile kept;

/* The size comes late, so that it is passed on the stack. */
__attribute__((noinline)) void *arena_take(long a, long b, long c, long d, long e, long f, long check,
                                           size_t size)
{
    static char *chunk;
    static size_t left;

    REQUIRE(a + b + c + d + e + f == check);
    if (size > left)
        chunk = malloc(left = 80000);
    left -= size;
    return chunk + left;
}

PROCEDURE void parse(long seed)
{
    for (int i = 0; i < 5000; i++)
        kept = arena_take(seed, 2 * seed, 3 * seed, 4 * seed, 5 * seed, 6 * seed, 21 * seed, 40 * seed);
}

PROCEDURE void collected(void)
{
#ifdef BOEHM
    GC_INIT();
    for (int i = 0; i < 100000; i++) {
        kept = GC_MALLOC(24);
        kept = GC_REALLOC(GC_MALLOC_ATOMIC(80), 800);
    }
#endif
}

int main(int argc, char **argv)
{
    parse(argv[0] ? argc : 0);
    collected();
    return 0;
}
