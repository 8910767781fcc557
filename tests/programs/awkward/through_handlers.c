// Works and allocates inside a signal handler, a callback from libc and a coroutine.
// allocs: on_signal 5 80
// hot: interrupted 20
// hot: sorter 20
// hot: coroutine 20
#include "common.h"

#include <ucontext.h>

PROCEDURE void on_signal(int signal)
{
    (void)signal;
    allocate_and_free(16);
    work(20);
    KEEP_FRAME();
}

PROCEDURE void interrupted(void)
{
    for (int i = 0; i < 5; i++)
        raise(SIGUSR1);
    KEEP_FRAME();
}

static int compare(const void *a, const void *b)
{
    work(100);
    return a < b;
}

PROCEDURE void sorter(void)
{
    int pair[2] = {0};

    qsort(pair, 2, sizeof *pair, compare);
}

PROCEDURE void coroutine(void)
{
    work(100);
    KEEP_FRAME();
}

int main(void)
{
    /* Too small for a signal's frame on top of what it uses. */
    static struct {
        char canary[4096], stack[2048];
    } memory;
    static const char zeros[sizeof memory.canary];
    static ucontext_t scheduler, task;

    signal(SIGUSR1, on_signal);
    interrupted();
    sorter();
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
    task.uc_link = &scheduler;
    makecontext(&task, coroutine, 0);
    swapcontext(&scheduler, &task);
    return memcmp(memory.canary, zeros, sizeof zeros) != 0;
}
