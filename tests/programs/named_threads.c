/* Two named threads with known work, one of which spends its time in the kernel. */
#include "awkward/common.h"

#include <fcntl.h>

PROCEDURE void *drain(void *unused)
{
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);

    pthread_setname_np(pthread_self(), "reader");
    while (cpu_microseconds() < 400000)
        REQUIRE(read(zeros, buffer, sizeof buffer) > 0);
    return unused;
}

PROCEDURE void *compute(void *unused)
{
    work(400);
    return unused;
}

int main(void)
{
    pthread_t reader, worker;

    pthread_create(&reader, NULL, drain, NULL);
    pthread_create(&worker, NULL, compute, NULL);
    pthread_setname_np(worker, "worker");
    return pthread_join(reader, NULL) || pthread_join(worker, NULL);
}
