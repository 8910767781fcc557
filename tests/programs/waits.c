/* Waits 0.6 s, in six different ways, and computes for 0.2 s. It fails if a wait is cut short. */
#include <alloca.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { WAIT_MS = 100 };
static const struct timespec wait_time = {0, WAIT_MS * 1000000L};

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static APART int in_nanosleep(void)
{
    return nanosleep(&wait_time, NULL) == 0;
}

/* The size of this frame is not in its code. */
static APART int in_poll(void)
{
    volatile size_t size = 3000;
    volatile char *varying = alloca(size);

    varying[0] = (char)poll(NULL, 0, WAIT_MS);
    return varying[0] == 0;
}

static APART int in_epoll_wait(void)
{
    _Alignas(64) struct epoll_event event;

    return epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0;
}

static APART int in_read(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    char count[8];

    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = wait_time}, NULL);
    return read(timer, count, sizeof count) == sizeof count;
}

static APART int in_sigtimedwait(void)
{
    sigset_t none;

    sigemptyset(&none);
    return sigtimedwait(&none, NULL, &wait_time) < 0 && errno == EAGAIN;
}

static APART int in_condition(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    struct timespec end;

    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += wait_time.tv_nsec;
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    pthread_mutex_lock(&mutex);
    return pthread_cond_timedwait(&never, &mutex, &end) == ETIMEDOUT;
}

static APART int waits(void)
{
    double start = seconds(CLOCK_MONOTONIC);
    int whole = in_nanosleep() + in_poll() + in_epoll_wait() + in_read() + in_sigtimedwait() + in_condition();

    return whole == 6 && seconds(CLOCK_MONOTONIC) - start >= 0.6;
}

static APART void computes(void)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.2; seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

int main(void)
{
    double start = seconds(CLOCK_MONOTONIC);
    int undisturbed = waits();

    computes();
    printf("%f\n", seconds(CLOCK_MONOTONIC) - start);
    return !undisturbed;
}
