// Limits its address space once its threads have ended, and still has room for a large block.
// calls: take_turn work 40
#include "common.h"

#include <sys/resource.h>

enum { THREADS = 40, MB = 1 << 20 };

PROCEDURE void *take_turn(void *unused)
{
    work(1);
    return unused;
}

int main(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;

        REQUIRE(pthread_create(&thread, NULL, take_turn, NULL) == 0);
        pthread_join(thread, NULL);
    }
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){160L * MB, 160L * MB}) == 0);

    void *volatile block = malloc(16L * MB);
    REQUIRE(block);
    free(block);
    return 0;
}
