// Loads a plugin by RUNPATH while another thread runs, and again into a namespace of its own.
// build: gcc -O2 -g -shared -fPIC -DPLUGIN $SRC -o libplugin.so && gcc -O2 -g -pthread $SRC -o $OUT -Wl,--enable-new-dtags,-rpath,'$ORIGIN'
// calls: plugin_start work 4
// calls: plugin_stop work 4
// calls: plugin_run work 4
// allocs: plugin_start 4 320
// hot: plugin_run 40
#include "common.h"

#include <dlfcn.h>

#ifdef PLUGIN

__attribute__((constructor)) static void plugin_start(void)
{
    allocate_and_free(80);
    work(2);
}

__attribute__((destructor)) static void plugin_stop(void)
{
    work(2);
}

void plugin_run(void)
{
    work(30);
    KEEP_FRAME();
}

#else

static pthread_barrier_t turn;
static void (*run)(void);

static void *run_when_loaded(void *unused)
{
    for (int i = 0; i < 4; i++) {
        pthread_barrier_wait(&turn);
        run();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, run_when_loaded, NULL);
    REQUIRE(!dlopen("libabsent.so", RTLD_NOW) && dlerror());
    for (int i = 0; i < 4; i++) {
        void *plugin =
            i == 2 ? dlmopen(LM_ID_NEWLM, "./libplugin.so", RTLD_NOW) : dlopen("libplugin.so", RTLD_LAZY);

        REQUIRE(plugin);
        run = (void (*)(void))dlsym(plugin, "plugin_run");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        if (i < 3)
            dlclose(plugin);
    }
    return pthread_join(thread, NULL);
}

#endif
