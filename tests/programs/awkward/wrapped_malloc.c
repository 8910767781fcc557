// A library's malloc stands in front of the C library's, and a tail call stands in front of that.
// build: gcc -O2 -g -shared -fPIC -DLIBRARY $SRC -o libwrap.so && gcc -O2 -g $SRC -o $OUT -Wl,--no-as-needed ./libwrap.so
// allocs: direct 1000 48000
// allocs: forward 1000 16000
#include "common.h"

#ifdef LIBRARY

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    void *block = __libc_malloc(size + 64);

    KEEP_FRAME();
    return block;
}

#else

PROCEDURE void direct(void)
{
    allocate_and_free(48);
}

PROCEDURE void *forward(size_t size)
{
    return malloc(size);
}

int main(void)
{
    for (int i = 0; i < 1000; i++) {
        void *volatile block = forward(16);

        free(block);
        direct();
    }
    return 0;
}

#endif
