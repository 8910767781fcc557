// Replaces operator new with an arena that never calls malloc, and throws when that is empty.
// allocs: fill 4096 131072
#include "common.h"

#include <new>

alignas(16) static char arena[4096 * 32];
static size_t used;

__attribute__((noinline)) void *operator new(size_t size)
{
    if (size > sizeof arena - used)
        throw std::bad_alloc();
    used += size;
    return arena + used - size;
}

__attribute__((noinline)) void operator delete(void *) noexcept
{
    KEEP_FRAME();
}

extern "C" {
PROCEDURE void fill()
{
    for (;;) {
        char *volatile block = new char[32];

        block[0] = 1;
    }
}
}

int main()
{
    try {
        fill();
    } catch (const std::bad_alloc &) {
        printf("%zu\n", used);
    }
}
