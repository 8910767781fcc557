// Makes reading the processor's clock a fault, and goes on in a thread and a child.
// calls: without_clock work 30
#include "common.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

PROCEDURE void *without_clock(void *unused)
{
    for (int i = 0; i < 10; i++)
        work(10);
    return unused;
}

int main(void)
{
    pthread_t thread;

    REQUIRE(syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0) == 0);
    without_clock(NULL);
    REQUIRE(pthread_create(&thread, NULL, without_clock, NULL) == 0);
    pthread_join(thread, NULL);

    pid_t child = fork();
    if (child == 0)
        without_clock(NULL);
    else
        printf("%x\n", status_of(child));
    return 0;
}
