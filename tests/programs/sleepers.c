/* sleepers COUNT: that many threads, and one child process, each sleep for half a second. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { MAX_THREADS = 4000, NAP_US = 500000 };

static volatile int failures;

static APART void *thread_sleeps(void *unused)
{
    failures += usleep(NAP_US);
    return unused;
}

static APART void child_sleeps(void)
{
    failures += usleep(NAP_US);
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

    if (count > MAX_THREADS)
        return 2;
    if (fork() == 0) {
        child_sleeps();
        return 0;
    }
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, thread_sleeps, NULL) != 0)
            return 2;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
    return failures;
}
