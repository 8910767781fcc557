// Handles signals on a small alternate stack, with a guard page below, and reads back all that it sets.
// calls: on_signal work 20
// hot: main 80
// hot: on_signal 25
#include "common.h"

#include <sys/auxv.h>
#include <sys/mman.h>

static stack_t own;

PROCEDURE void on_signal(int signal)
{
    char here = (char)signal;

    REQUIRE((size_t)(&here - (char *)own.ss_sp) < own.ss_size);
    work(3);
    KEEP_FRAME();
}

static void show(int signal)
{
    struct sigaction action;
    unsigned long mask;
    stack_t stack;

    sigaction(signal, NULL, &action);
    sigaltstack(NULL, &stack);
    memcpy(&mask, &action.sa_mask, sizeof mask);
    printf("default %d, flags %x, mask %lx; stack %zu, flags %x\n", action.sa_handler == SIG_DFL,
           action.sa_flags, mask, stack.ss_size, stack.ss_flags);
}

int main(void)
{
    char *pages = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(pages, 4096, PROT_NONE);
    work(1);
    show(SIGSEGV);
    own = (stack_t){.ss_sp = pages + 4096, .ss_size = 2048};
    sigaltstack(&own, NULL);
    work(30);
    show(SIGABRT);
    own.ss_size = (getauxval(AT_MINSIGSTKSZ) ? getauxval(AT_MINSIGSTKSZ) : 4096) + 1024;
    sigaltstack(&own, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < 20; i++)
        raise(SIGUSR1);
    show(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    signal(SIGSEGV, SIG_DFL);
    work(30);
    show(SIGSEGV);
    return 0;
}
