/* Does known work, says "ready", and then ends in the way that its argument names. */
#include "awkward/common.h"

static volatile sig_atomic_t interrupts;

PROCEDURE void serve(void)
{
    for (int i = 0; i < 10; i++) {
        allocate_and_free(64);
        work(10);
    }
}

PROCEDURE int crash(const volatile int *place)
{
    return *place + 1;
}

static void count_interrupt(int signal)
{
    interrupts += signal == SIGINT;
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";

    if (!strcmp(how, "count-interrupts"))
        signal(SIGINT, count_interrupt);
    serve();
    printf("ready %d\n", getpid());
    fflush(stdout);
    if (!strcmp(how, "crash"))
        return crash((int *)(long)argc);
    if (!strcmp(how, "abort"))
        abort();
    if (!strcmp(how, "_exit"))
        _exit(7);
    while (getchar() != EOF)
        continue;
    serve();
    printf("done %d\n", interrupts);
    return 0;
}
