// Runs under AddressSanitizer, whose search for leaks at the end must find none.
// build: gcc -O1 -g -pthread -fsanitize=address,undefined $SRC -o $OUT
// calls: job work 2
// allocs: job 2000 144000
// hot: job 50
#include "common.h"

PROCEDURE void *job(void *unused)
{
    for (int i = 0; i < 1000; i++)
        allocate_and_free(72);
    work(150);
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, job, NULL);
    job(NULL);
    return pthread_join(thread, NULL);
}
