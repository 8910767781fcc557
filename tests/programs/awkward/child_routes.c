// Starts a child in each way that there is. Each is counted once.
// calls: job work 8
// allocs: job 8 800
// hot: job 70
#include "common.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>

static char stack[1 << 16];

PROCEDURE int job(void *unused)
{
    allocate_and_free(100);
    work(30);
    return unused != NULL;
}

static void without_exec(void)
{
    pid_t child = _Fork();

    if (child == 0)
        _exit(job(NULL));
    REQUIRE(status_of(child) == 0);
    child = (pid_t)syscall(SYS_fork);
    if (child == 0)
        _exit(job(NULL));
    REQUIRE(status_of(child) == 0);
    REQUIRE(status_of(clone(job, stack + sizeof stack, SIGCHLD, NULL)) == 0);
}

static void with_exec(char *program)
{
    char *arguments[] = {program, "child", NULL}, *nothing[] = {NULL}, command[4096];
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (child == 0) {
        execve(program, arguments, nothing);
        _exit(1);
    }
    REQUIRE(status_of(child) == 0);
    REQUIRE(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0 && status_of(child) == 0);
    REQUIRE(posix_spawnp(&child, "no-such-program", NULL, NULL, arguments, environ) == ENOENT);
    child = fork();
    if (child == 0)
        _exit(fexecve(open(program, O_RDONLY | O_CLOEXEC), arguments, environ));
    REQUIRE(status_of(child) == 0);
    snprintf(command, sizeof command, "'%s' child", program);
    REQUIRE(system(command) == 0);
    REQUIRE(pclose(popen(command, "r")) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return job(NULL);
    without_exec();
    with_exec(argv[0]);
    REQUIRE(wait(NULL) == -1 && errno == ECHILD);
    return 0;
}
