/* Each program here states, in comments that tests/test_awkward.py reads, what its profile must show. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROCEDURE __attribute__((noinline, used)) static

/* After a call, keeps it from being a tail call. */
#define KEEP_FRAME() __asm__ volatile("" : : : "memory")

static inline void require(int holds, const char *what)
{
    if (!holds) {
        printf("failed: %s\n", what);
        exit(1);
    }
}
#define REQUIRE(condition) require(!!(condition), #condition)

static inline long cpu_microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

PROCEDURE void work(long milliseconds)
{
    for (long end = cpu_microseconds() + 1000 * milliseconds; cpu_microseconds() < end;)
        for (int i = 0; i < 100000; i++)
            KEEP_FRAME();
}

/* Inlined, so that the block is the caller's. */
__attribute__((always_inline)) static inline void allocate_and_free(size_t size)
{
    void *volatile block = malloc(size);

    free(block);
}

static inline int status_of(pid_t child)
{
    int status = -1;

    REQUIRE(waitpid(child, &status, __WALL) == child);
    return status;
}
