/* Takes 30,000 page faults in `many` and 10,000 in `few`. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define APART __attribute__((noinline))

enum { PAGE = 4096 };

static volatile int pages_touched;

static APART void touch(size_t pages)
{
    volatile char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (size_t i = 0; i < pages; i++)
        memory[i * PAGE] = 1;
    munmap((void *)memory, pages * PAGE);
}

static APART void many(void)
{
    touch(30000);
    pages_touched += 30000;
}

static APART void few(void)
{
    touch(10000);
    pages_touched += 10000;
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    many();
    few();
    return 0;
}
