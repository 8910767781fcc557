// Resets and blocks every signal through syscall(), where the C library does not keep its own back.
// hot: after_reset 20
// hot: on_signal 20
// hot: all_blocked 20
#include "common.h"

#include <sys/syscall.h>

PROCEDURE void after_reset(void)
{
    work(60);
    KEEP_FRAME();
}

PROCEDURE void on_signal(int signal)
{
    work(signal ? 60 : 0);
    KEEP_FRAME();
}

PROCEDURE void all_blocked(void)
{
    work(60);
    KEEP_FRAME();
}

int main(void)
{
    unsigned long none[4] = {0}, old[4], all = -1UL, mask;
    struct sigaction action = {.sa_handler = on_signal};

    for (int signal = 1; signal < NSIG; signal++)
        if (syscall(SYS_rt_sigaction, signal, none, old, sizeof all) == 0 && old[0] > (unsigned long)SIG_IGN)
            printf("signal %d had a handler\n", signal);
    after_reset();

    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
    sigaction(SIGUSR1, NULL, &action);

    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    all_blocked();
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof all);
    printf("masks %lx %lx, ", action.sa_mask.__val[0], mask);
    syscall(SYS_rt_sigpending, &mask, sizeof all);
    printf("pending %lx\n", mask);
    return 0;
}
