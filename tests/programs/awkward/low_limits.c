// Lowers its own limits and leaves its folder, then starts a thread and a child, and fills its signal queue.
// calls: job work 3
// allocs: job 3 300000000
// hot: job 60
#include "common.h"

#include <sys/resource.h>

static void limit(int resource, rlim_t value)
{
    REQUIRE(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

PROCEDURE void *job(void *unused)
{
    void *volatile block = malloc(100000000);

    REQUIRE(block);
    free(block);
    work(60);
    return unused;
}

int main(void)
{
    pthread_t thread;
    sigset_t queued;

    work(20);
    REQUIRE(chdir("/") == 0);
    limit(RLIMIT_NOFILE, 0);
    limit(RLIMIT_FSIZE, 0);
    limit(RLIMIT_AS, 300 << 20);
    REQUIRE(pthread_create(&thread, NULL, job, NULL) == 0 && pthread_join(thread, NULL) == 0);

    pid_t child = fork();
    if (child == 0)
        _exit(job(NULL) != NULL);
    REQUIRE(status_of(child) == 0);

    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &queued, NULL);
    limit(RLIMIT_SIGPENDING, 0);
    REQUIRE(sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == -1 && errno == EAGAIN);
    job(NULL);
    return 0;
}
