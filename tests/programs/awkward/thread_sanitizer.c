// Runs under ThreadSanitizer, whose library has most of a megabyte of thread-local storage.
// build: gcc -O1 -g -pthread -fsanitize=thread $SRC -o $OUT
// calls: job work 2
// allocs: job 200 14400
#include "common.h"

PROCEDURE void *job(void *unused)
{
    for (int i = 0; i < 100; i++)
        allocate_and_free(72);
    work(20);
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, job, NULL);
    job(NULL);
    return pthread_join(thread, NULL);
}
