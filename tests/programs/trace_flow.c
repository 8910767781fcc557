/* Ways for control to leave a frame. The argument picks one. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
enum { STACK_BYTES = 1 << 16 };

static volatile long total;
static sigjmp_buf landing;
static ucontext_t home, coroutines[2];

KEPT void leaf(long n)
{
    total += n;
}

KEPT int fib(int n)
{
    if (n < 2)
        return n;
    int first = fib(n - 1);
    return first + fib(n - 2);
}

KEPT int pick(int n)
{
    switch (n) {
    case 0:
        return puts("zero");
    case 1:
        return (int)total;
    case 2:
        return (int)total * 3;
    case 3:
        return (int)total - 9;
    case 4:
        return fib(1);
    default:
        return -1;
    }
}

KEPT void count_to(int limit)
{
    for (int i = 0; i < limit; i++)
        total++;
}

KEPT void descend(int depth, void (*bottom)(void))
{
    if (depth)
        descend(depth - 1, bottom);
    else
        bottom();
    total++;
}

KEPT void jump_out(void)
{
    siglongjmp(landing, 1);
}

KEPT void end_thread(void)
{
    pthread_exit(NULL);
}

KEPT void crash(void)
{
    raise(SIGKILL);
}

KEPT void *worker(void *unused)
{
    descend(1, end_thread);
    return unused;
}

KEPT void yield(int id)
{
    swapcontext(&coroutines[id], &home);
    leaf(id);
}

KEPT void coroutine(int id)
{
    yield(id);
    yield(id);
    total++;
}

/* Their stacks lie inside this frame, as in the manual's example. */
KEPT void schedule(void)
{
    char stacks[2][STACK_BYTES];

    for (int id = 0; id < 2; id++) {
        getcontext(&coroutines[id]);
        coroutines[id].uc_stack = (stack_t){.ss_sp = stacks[id], .ss_size = STACK_BYTES};
        coroutines[id].uc_link = &home;
        makecontext(&coroutines[id], (void (*)(void))coroutine, 1, id);
    }
    for (int turn = 0; turn < 6; turn++)
        swapcontext(&home, &coroutines[turn % 2]);
}

KEPT void on_signal(int number)
{
    leaf(number);
    if (number == SIGUSR2)
        jump_out();
}

KEPT void take_signals(void)
{
    char stack[STACK_BYTES];
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    raise(SIGUSR1);
    if (!sigsetjmp(landing, 1))
        raise(SIGUSR2);
    leaf(0);
}

static volatile long ticks;
static volatile bool ticks_jump;

KEPT void on_tick(int number)
{
    leaf(number);
    ticks++;
    if (ticks_jump)
        jump_out();
}

/* Signals land in the middle of the probes. */
KEPT void storm(void)
{
    static volatile long rounds;

    signal(SIGALRM, on_tick);
    if (!sigsetjmp(landing, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; rounds < 300000; rounds++)
        leaf(1);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", ticks);
}

KEPT void split(void)
{
    if (fork() == 0) {
        leaf(1);
        execlp("/proc/self/exe", "again", "fib", NULL);
    }
    wait(NULL);
}

/* Makes as many calls as each line of input says, and answers it. */
KEPT void obey(void)
{
    char line[32];

    while (fgets(line, sizeof line, stdin)) {
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            leaf(1);
        puts("done");
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "fib";
    pthread_t thread;

    if (!strcmp(way, "fib"))
        printf("%d\n", fib(3));
    if (!strcmp(way, "branches")) {
        pick(2);
        pick(4);
        count_to(2);
        count_to(40);
    }
    if (!strcmp(way, "longjmp") && !sigsetjmp(landing, 0))
        descend(1, jump_out);
    if (!strcmp(way, "thread") && !pthread_create(&thread, NULL, worker, NULL))
        pthread_join(thread, NULL);
    if (!strcmp(way, "coroutines"))
        schedule();
    if (!strcmp(way, "signals"))
        take_signals();
    if ((ticks_jump = !strcmp(way, "jumping-storm")) || !strcmp(way, "storm"))
        storm();
    if (!strcmp(way, "fork"))
        split();
    if (!strcmp(way, "obey"))
        obey();
    if (!strcmp(way, "crash")) {
        fib(15);
        descend(1, crash);
    }
    leaf(0);
    return 0;
}
