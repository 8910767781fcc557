// 1,000 children, every tenth of which also execs.
// calls: task work 1000
// allocs: task 1000 8000
#include "common.h"

PROCEDURE int task(void)
{
    allocate_and_free(8);
    work(0);
    return 0;
}

int main(int argc, char **argv)
{
    for (int i = 0; argc == 1 && i < 1000; i++) {
        pid_t child = fork();

        if (child == 0)
            _exit(i % 10 ? task() : execl(argv[0], argv[0], "child", NULL));
        REQUIRE(status_of(child) == 0);
    }
    return argc == 1 ? 0 : task();
}
