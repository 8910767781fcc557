// Starts itself again by running the loader as a command, as ldd and many bundled programs do.
// Its library has so much thread-local storage that mprof must repeat that command.
// build: echo "__thread char table[9000]; char *first(void) { return table; }" | gcc -xc -shared -fPIC -ftls-model=initial-exec - -o libtable.so && gcc -O2 -g $SRC -o $OUT -Wl,--no-as-needed ./libtable.so
// calls: job work 1
// allocs: job 1 8
// hot: job 60
#include "common.h"

#include <dlfcn.h>
#include <sys/auxv.h>

PROCEDURE void job(void)
{
    allocate_and_free(8);
    work(100);
    puts("done");
}

int main(int argc, char **argv)
{
    Dl_info loader;

    if (argc > 1) {
        job();
        for (char **variable = environ; *variable; variable++)
            puts(*variable);
        return 0;
    }
    REQUIRE(dladdr((void *)getauxval(AT_BASE), &loader));
    return execl(loader.dli_fname, loader.dli_fname, argv[0], "again", NULL);
}
