// 2,000 threads, 500 of them at a time.
// calls: task work 2000
// allocs: task 2000 16000
#include "common.h"

enum { AT_A_TIME = 500 };

static pthread_barrier_t all_started;

PROCEDURE void *task(void *unused)
{
    pthread_barrier_wait(&all_started);
    allocate_and_free(8);
    work(0);
    return unused;
}

int main(void)
{
    pthread_t threads[AT_A_TIME];

    pthread_barrier_init(&all_started, NULL, AT_A_TIME);
    for (int round = 0; round < 2000 / AT_A_TIME; round++) {
        for (int i = 0; i < AT_A_TIME; i++)
            REQUIRE(pthread_create(&threads[i], NULL, task, NULL) == 0);
        for (int i = 0; i < AT_A_TIME; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
