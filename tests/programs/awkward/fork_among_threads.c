// Forks while other threads allocate and call.
// calls: child step 4000
// allocs: child 4000 96000
#include "common.h"

static _Atomic int is_done;

PROCEDURE void step(void)
{
    KEEP_FRAME();
}

static void *churn(void *unused)
{
    for (size_t size = 0; !is_done; size++) {
        allocate_and_free(size % 5000);
        step();
    }
    return unused;
}

PROCEDURE void child(void)
{
    for (int i = 0; i < 100; i++) {
        allocate_and_free(24);
        step();
    }
    _exit(0);
}

int main(void)
{
    pthread_t threads[2];

    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < 40; i++) {
        pid_t pid = fork();

        if (pid == 0)
            child();
        REQUIRE(status_of(pid) == 0);
    }
    is_done = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
