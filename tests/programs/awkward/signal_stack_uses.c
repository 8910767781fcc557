// Uses alternate stacks in each way there is, and goes on working after it has reused one's memory.
// build: gcc -O2 -g -pthread -D_FORTIFY_SOURCE=2 $SRC -o $OUT
// calls: jump_out work 20
// hot: jump_out 10
#include "common.h"

#include <execinfo.h>
#include <setjmp.h>
#include <sys/resource.h>

enum { STACK_BYTES = 64 << 10 };

static char *stack;
static sigjmp_buf recovery;

static void use_stack(char *bytes)
{
    stack = bytes;
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = bytes, .ss_size = STACK_BYTES}, NULL) == 0);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO},
              NULL);
}

static void describe(int signal, siginfo_t *info, void *context)
{
    void *frames[32];
    stack_t now;
    sigset_t mask;

    sigaltstack(NULL, &now);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("signal %d %d, on it %d %d, flags %d, %d frames, mask %lx, ", signal, info->si_signo,
           (size_t)((char *)&now - stack) < STACK_BYTES, (size_t)((char *)context - stack) < STACK_BYTES,
           now.ss_flags, backtrace(frames, 32), mask.__val[0]);
    printf("change %d\n", sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) ? errno : 0);
    if (signal == SIGUSR1)
        raise(SIGUSR2);
}

PROCEDURE void jump_out(int signal, siginfo_t *info, void *context)
{
    work(2);
    siglongjmp(recovery, info && context ? signal : 0);
}

PROCEDURE int overflow(volatile int depth)
{
    volatile char frame[200] = {0};

    return depth < 0 ? 0 : overflow(depth + 1) + frame[depth % 200];
}

/* Its alternate stack lies above its own, so that _FORTIFY_SOURCE looks closely at the jump. */
static void *survive_overflows(void *bytes)
{
    static int overflows;

    if (bytes)
        use_stack(bytes);
    sigsetjmp(recovery, 1);
    if (overflows++ % 21 < 20)
        overflow(0);
    return NULL;
}

static void overflow_in_thread(char *bytes)
{
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_create(&thread, &small, survive_overflows, bytes);
    pthread_join(thread, NULL);
}

int main(void)
{
    static char bytes[STACK_BYTES];
    char high_bytes[STACK_BYTES];
    sigset_t blocked, none;
    long sum = 0;

    handle(SIGUSR1, describe);
    handle(SIGUSR2, describe);
    raise(SIGUSR1);
    use_stack(bytes);
    raise(SIGUSR1);
    sigemptyset(&none);
    sigfillset(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    raise(SIGUSR2);
    sigsuspend(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    handle(SIGSEGV, jump_out);
    overflow_in_thread(high_bytes);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        overflow_in_thread(NULL);
        _exit(0);
    }
    printf("without a stack, status %d\n", status_of(child) & 0x7f);

    memset(bytes, 1, sizeof bytes);
    work(50);
    for (size_t i = 0; i < sizeof bytes; i++)
        sum += bytes[i];
    printf("%ld\n", sum);
    return 0;
}
