/* Known amounts at the peak, at a snapshot and at exit. */
#include "awkward/common.h"

#include <mprof.h>
#include <stdint.h>
#include <sys/mman.h>

enum { BLOCKS = 1000, PAGE = 4096 };

static void *volatile blocks[BLOCKS], *volatile grown, *volatile lost;
static volatile size_t too_much = SIZE_MAX / 2;

PROCEDURE void early(void)
{
    allocate_and_free(400000);
}

PROCEDURE void fill(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(800);
}

PROCEDURE void grow(void)
{
    for (size_t size = 8; size <= 1 << 18; size *= 2)
        grown = realloc(grown, size);
    REQUIRE(!realloc(grown, too_much));
}

PROCEDURE void leak(void)
{
    lost = calloc(10, 8);
    lost = strdup("fifteen letters");
    lost = realloc(malloc(8), 0); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
}

static void *release_most(void *unused)
{
    for (int i = 10; i < BLOCKS; i++)
        free(blocks[i]);
    return unused;
}

PROCEDURE void map(void)
{
    char *pages = mmap(NULL, 100 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    munmap(pages + 10 * PAGE, 80 * PAGE);
    REQUIRE(mremap(pages, 10 * PAGE, 30 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

int main(void)
{
    pthread_t thread;

    puts("buffered");
    early();
    fill();
    mprof_snapshot("filled");
    pthread_create(&thread, NULL, release_most, NULL);
    pthread_join(thread, NULL);
    fill();
    grow();
    release_most(NULL);
    free(grown);
    leak();
    map();
    return 0;
}
