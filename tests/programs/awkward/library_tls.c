// Its libraries keep thread-local state: a malloc that counts, and a table too large for the loader's
// reserve.
// build: gcc -O2 -g -shared -fPIC -DCOUNTER $SRC -o libcounter.so && gcc -O2 -g -shared -fPIC -ftls-model=initial-exec -DTABLE $SRC -o libtable.so && gcc -O2 -g -pthread $SRC -o $OUT -Wl,--no-as-needed ./libcounter.so ./libtable.so
// calls: job table_entry 2
// allocs: job 200 14400
#include "common.h"

long mallocs_so_far(void);
long table_entry(int index);

#if defined COUNTER
void *__libc_malloc(size_t size);
static __thread long mallocs;

void *malloc(size_t size)
{
    mallocs++;
    return __libc_malloc(size);
}

long mallocs_so_far(void)
{
    return mallocs;
}
#elif defined TABLE
__thread long table[4000] = {[3999] = 7};

long table_entry(int index)
{
    return table[index]++;
}
#else
#include <sys/prctl.h>

PROCEDURE void *job(void *unused)
{
    for (int i = 0; i < 100; i++)
        allocate_and_free(72);
    printf("%ld mallocs, entry %ld\n", mallocs_so_far(), table_entry(3999));
    return unused;
}

int main(void)
{
    pthread_t thread;
    char name[16];

    job(NULL);
    pthread_create(&thread, NULL, job, NULL);
    pthread_join(thread, NULL);
    prctl(PR_GET_NAME, name);
    puts(name);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    return 0;
}
#endif
