/* Known costs on known lines. Tests find each line by the word in its comment. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile kept;

static inline __attribute__((always_inline)) void innermost(size_t bytes)
{
    kept = malloc(bytes); /* innermost */
    free(kept);
}

static inline __attribute__((always_inline)) void middle(void)
{
    innermost(80); /* middle */
}

__attribute__((noinline, cold)) static void complain(int round)
{
    printf("round %d\n", round);
}

__attribute__((noinline)) void leaf(size_t bytes)
{
    kept = malloc(bytes); /* leaf */
    free(kept);
    kept = NULL;
}

__attribute__((noinline)) void looper(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        leaf(800); /* call */
        middle();  /* inlined */
        if (round > 1000) {
            complain(round);
            complain(rounds);
        }
    }
    kept = NULL; /* last */
}

__attribute__((noinline)) void choose(int which)
{
    switch (which) {
    case 0:
        leaf(8);
        break;
    case 1:
        puts("one");
        break;
    case 2:
        leaf(16);
        leaf(16);
        break;
    case 3:
        putchar('3');
        break;
    case 4:
        kept = "four";
        break;
    default:
        abort();
    }
    kept = NULL;
}

__attribute__((noinline)) void crash(volatile int *nowhere)
{
    *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

int main(int argc, char **argv)
{
    (void)argv;
    looper(9 + argc);
    choose(argc + 1);
    if (argc > 1)
        crash(kept);
    return 0;
}
