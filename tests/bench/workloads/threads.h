// Runs one job on as many threads as the second argument says, or else two.
#pragma once

#include <pthread.h>
#include <stdlib.h>

static inline void on_threads(void *(*job)(void *), int argc, char **argv)
{
    enum { MOST_THREADS = 64 };
    pthread_t others[MOST_THREADS];
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 2;

    for (long i = 1; i < count; i++)
        if (i == MOST_THREADS || pthread_create(&others[i], NULL, job, NULL) != 0)
            abort();
    job(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(others[i], NULL);
}
