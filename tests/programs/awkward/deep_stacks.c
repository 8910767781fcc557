// Recurses 20,000 deep through frames of varying size, and then by every path of a tree.
// calls: descend descend 20000
// allocs: descend 200 1600
// allocs: branch 131071 2097136
// hot: outer 40
#include "common.h"

PROCEDURE void descend(int depth)
{
    volatile char scratch[1 + depth % 40];

    scratch[0] = 0;
    if (depth)
        descend(depth - 1);
    for (int i = 0; !depth && i < 200; i++) {
        allocate_and_free(8);
        work(1);
    }
    scratch[0]++;
}

PROCEDURE void outer(void)
{
    static volatile int depth = 20000;

    descend(depth);
    KEEP_FRAME();
}

PROCEDURE void branch(int depth)
{
    allocate_and_free(16);
    if (depth) {
        branch(depth - 1);
        branch(depth - 1);
    }
    KEEP_FRAME();
}

int main(void)
{
    outer();
    branch(16);
    return 0;
}
