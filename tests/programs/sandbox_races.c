// Usage: sandbox_races SCENE CHILDREN. In each child a seccomp filter arrives while the agent is at work.
#include "awkward/common.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { SAMPLE_SIGNAL = 33 };

static atomic_bool has_begun, is_confined, has_finished;
static char alternate_stack[1 << 16];

static void forbid(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};

    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                    &(struct sock_fprog){4, steps}) == 0);
}

/* The thread is not left to end, since glibc would then set its mask. */
static void *repeat(void *step)
{
    for (; !is_confined; has_begun = 1)
        ((void (*)(void))step)();
    has_finished = 1;
    for (;;)
        pause();
}

static void forbid_during(unsigned call, void (*step)(void))
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, repeat, (void *)step) == 0);
    while (!has_begun)
        usleep(100);
    forbid(call);
    is_confined = 1;
    while (!has_finished)
        usleep(100);
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void take_signal(void)
{
    tgkill(getpid(), gettid(), SIGUSR1);
}

static void *end_at_once(void *unused)
{
    return unused;
}

static void start_thread(void)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, end_at_once, NULL) == 0);
    pthread_join(thread, NULL);
}

static void check_alternate_stack(void)
{
    stack_t stack = {.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack};

    REQUIRE(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == (has_begun ? alternate_stack : NULL));
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack}, NULL) == 0);
}

static void play(const char *scene)
{
    if (strcmp(scene, "signals") == 0) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_ONSTACK}, NULL);
        forbid_during(SYS_rt_sigprocmask, take_signal);
    } else if (strcmp(scene, "threads") == 0) {
        forbid_during(SYS_flock, start_thread);
    } else if (strcmp(scene, "stacks") == 0) {
        forbid_during(SYS_flock, check_alternate_stack);
    } else {
        /* Stands for a tick that was already on its way. */
        work(20);
        forbid(SYS_flock);
        syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SAMPLE_SIGNAL, &(siginfo_t){.si_code = SI_TIMER});
    }
}

int main(int count, char **arguments)
{
    REQUIRE(count == 3);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    for (long left = strtol(arguments[2], NULL, 10); left > 0; left--) {
        pid_t child = fork();

        if (child == 0) {
            play(arguments[1]);
            _exit(0);
        }
        REQUIRE(status_of(child) == 0);
    }
    return 0;
}
