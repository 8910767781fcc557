/* For a -pg build: a cycle, direct recursion and a shared callee, with call counts that are known. */
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void spin(int milliseconds)
{
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

    while (clock() < end)
        for (int i = 0; i < 200000; i++)
            sink++;
}

static void pong(int depth);

__attribute__((noinline)) static void ping(int depth)
{
    if (depth > 0)
        pong(depth - 1);
    sink++;
}

__attribute__((noinline)) static void pong(int depth)
{
    spin(10);
    ping(depth);
    sink++;
}

__attribute__((noinline)) static void count_down(int depth)
{
    if (depth > 0)
        count_down(depth - 1);
    sink++;
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        ping(4);
    count_down(7);
    spin(30);
    return 0;
}
