// The worst case for a memory profiler: per unit of scale, each thread makes 10,000,000 allocations.
#include "scale.h"
#include "threads.h"

static int count;

static void *churn(void *unused)
{
    for (int i = 0; i < count; i++) {
        void *volatile block = malloc(24);
        free(block);
    }
    return unused;
}

int main(int argc, char **argv)
{
    count = scaled(10000000, argc, argv);
    on_threads(churn, argc, argv);
    return 0;
}
