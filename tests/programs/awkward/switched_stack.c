// Calls on a stack of its own with no unwind data to say so, before and after unmapping the memory above it.
// allocs: job 2 16
#include "common.h"

#include <sys/mman.h>

enum { STACK_BYTES = 64 << 10 };

PROCEDURE void job(void)
{
    allocate_and_free(8);
    KEEP_FRAME();
}

PROCEDURE void call_on(char *top)
{
    __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call *%1; mov %%rbx, %%rsp"
                     :
                     : "r"(top), "r"(job)
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
}

int main(void)
{
    char *stack = mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    call_on(stack + STACK_BYTES);
    munmap(stack + STACK_BYTES, STACK_BYTES);
    call_on(stack + STACK_BYTES);
    return 0;
}
