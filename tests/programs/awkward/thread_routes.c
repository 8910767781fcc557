// Threads that start without the program's pthread_create, end oddly, and all use one call site at once.
// calls: spin step 100000000
// calls: tidy work 2
// hot: spin 30
#include "common.h"

#include <sched.h>
#include <semaphore.h>
#include <threads.h>

static char stack[1 << 16];
static sem_t done;

PROCEDURE void step(void)
{
    KEEP_FRAME();
}

PROCEDURE int spin(void *unused)
{
    for (long i = 0; i < 25000000; i++)
        step();
    return unused != NULL;
}

static void on_timer(union sigval value)
{
    spin(value.sival_ptr);
    sem_post(&done);
}

PROCEDURE void tidy(void *unused)
{
    (void)unused;
    work(1);
}

static void *end_oddly(void *is_cancelled)
{
    pthread_cleanup_push(tidy, NULL);
    if (!is_cancelled)
        pthread_exit(NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&done);
    for (;;)
        step();
    pthread_cleanup_pop(0);
}

int main(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    pthread_t ending;
    timer_t timer;
    thrd_t c11;

    sem_init(&done, 0, 0);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    thrd_create(&c11, spin, NULL);

    pid_t bare = clone(spin, stack + sizeof stack, CLONE_VM | CLONE_FS | CLONE_FILES, NULL);
    spin(NULL);
    REQUIRE(status_of(bare) == 0 && thrd_join(c11, NULL) == thrd_success && sem_wait(&done) == 0);

    pthread_create(&ending, NULL, end_oddly, NULL);
    pthread_join(ending, NULL);
    pthread_create(&ending, NULL, end_oddly, &ending);
    sem_wait(&done);
    /* glibc has every thread change its ids, with the signal that mprof samples by. */
    REQUIRE(setgid(getgid()) == 0);
    pthread_cancel(ending);
    pthread_join(ending, NULL);
    return 0;
}
