// Drives hand_written.S.
// calls: passes_flags keeps_flags 10
// calls: passes_flags reads_flags 10
// calls: main adds_two 10
// calls: adds_two adds_one 10
// calls: main adds_one 10
// calls: switches_in_text adds_one 10
// calls: jumps_by_stride adds_one 10
// calls: skips_prefix adds_one 10
// calls: main sums_own_bytes 10
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef int procedure(long);
procedure passes_flags, adds_two, adds_one, switches_in_text, jumps_by_stride, skips_prefix;
unsigned long sums_own_bytes(void);
extern const char template[], template_end[], bare_table[];

static int twice(long x)
{
    return 2 * (int)x;
}

int main(void)
{
    procedure *volatile all[] = {passes_flags,     adds_two,        adds_one,
                                 switches_in_text, jumps_by_stride, skips_prefix};
    for (int i = 0; i < 10; i++) {
        printf("%d %lx", all[0](i), sums_own_bytes());
        printf(" %d %d %d", all[1](i), all[2](i), all[3](i % 3));
        printf(" %d %d\n", all[4](i % 3), all[5](i));
    }
    const char *volatile table = bare_table;
    for (int i = 0; i < 13; i++)
        printf("%d ", table[i]);

    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 2;
    memcpy(page, template, (size_t)template_end - (size_t) template);
    printf("%d\n", ((int (*)(procedure *))page)(twice));
    return 0;
}
