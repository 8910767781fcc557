// One thread enters a sandbox while others go through hooks: none is left with its signals blocked.
// warns: 40 processes forbade mprof's system calls
#include "common.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { CHILDREN = 40 };

static struct sock_filter no_flock[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_flock, 0, 1),
    BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
static atomic_bool has_begun, is_confined;

static void *ask_for_stack(void *unused)
{
    stack_t stack;
    sigset_t mask;

    for (; !is_confined; has_begun = 1)
        sigaltstack(NULL, &stack);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    REQUIRE(!sigismember(&mask, SIGTERM));
    return unused;
}

static void confine(void)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, ask_for_stack, NULL) == 0);
    while (!has_begun)
        continue;
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                    &(struct sock_fprog){4, no_flock}) == 0);
    is_confined = 1;
    pthread_join(thread, NULL);
}

int main(void)
{
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();

        if (child == 0) {
            confine();
            return 0;
        }
        REQUIRE(status_of(child) == 0);
    }
    return 0;
}
