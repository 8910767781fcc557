// Prints all that it can find out about itself: none of it may show mprof.
// calls: main show_frames 1
#include "common.h"

#include <dirent.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <malloc.h>
#include <sys/auxv.h>

static int show_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    printf("module %s\n", module->dlpi_name);
    return unused != NULL;
}

PROCEDURE void *show_frames(void *unused)
{
    void *frames[16];
    Dl_info info;

    for (int i = 0, count = backtrace(frames, 16); i < count; i++)
        if (dladdr(frames[i], &info))
            printf("frame %s+%tx\n", info.dli_fname, (char *)frames[i] - (char *)info.dli_fbase);
    return unused;
}

static void count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    while (readdir(folder))
        count++;
    printf("%s has %d\n", path, count);
    closedir(folder);
}

int main(void)
{
    char **variable = environ;
    pthread_t thread;
    sigset_t pending;

    printf("errno %d, dlerror %d, heap %zu\n", errno, dlerror() != NULL, mallinfo2().uordblks);
    work(30);
    for (; *variable; variable++)
        puts(*variable);
    for (const unsigned long *entry = (unsigned long *)(variable + 1); entry[0] != AT_NULL; entry += 2)
        if (entry[0] == AT_PAGESZ)
            printf("pages of %lu\n", entry[1]);
    count_entries("/proc/self/fd");
    count_entries("/proc/self/task");
    dl_iterate_phdr(show_module, NULL);
    show_frames(NULL);
    pthread_create(&thread, NULL, show_frames, NULL);
    pthread_join(thread, NULL);
    sigemptyset(&pending);
    sigpending(&pending);
    printf("nothing pending %d\n", sigisemptyset(&pending));
    return 0;
}
