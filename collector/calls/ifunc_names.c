/*
 * The C library picks, say, __memmove_avx_unaligned_erms for both memcpy and memmove. Each name keeps its
 * own calls, and the routine's time goes to the name that was called most.
 */
#include "collector/calls/private.h"
#include "profiler/symbols/demangle.h"

#include <dlfcn.h>
#include <link.h>

struct ifunc_names {
    struct profile *profile;
    GHashTable *calls;     /* by name */
    GHashTable *best;      /* the name of each routine that was picked */
    GHashTable *resolvers; /* for each library, the ifuncs by the addresses that they pick */
};

struct ifunc_names *ifunc_names_new(struct profile *profile)
{
    struct ifunc_names *names = g_new(struct ifunc_names, 1);
    *names =
        (struct ifunc_names){profile, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                             g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    return names;
}

void ifunc_names_free(struct ifunc_names *names)
{
    g_hash_table_unref(names->calls);
    g_hash_table_unref(names->best);
    g_hash_table_unref(names->resolvers);
    g_free(names);
}

static uint64_t calls_of(const struct ifunc_names *names, void *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(names->calls, name));
}

procedure_id ifunc_names_add(struct ifunc_names *names, struct binary *library, const char *symbol,
                             uint64_t resolver_addr, procedure_id picked, uint64_t calls)
{
    g_autofree char *name = demangle(symbol);
    struct module module = {.path = binary_path(library), .build_id = binary_build_id(library)};
    struct procedure procedure = {
        .name = name,
        .symbol = symbol,
        .module = profile_add_module(names->profile, module),
        .elf_addr = resolver_addr,
    };
    void *id = GUINT_TO_POINTER(profile_add_procedure(names->profile, procedure));
    g_hash_table_insert(names->calls, id, GSIZE_TO_POINTER(calls_of(names, id) + calls));
    if (picked &&
        calls_of(names, id) > calls_of(names, g_hash_table_lookup(names->best, GUINT_TO_POINTER(picked))))
        g_hash_table_insert(names->best, GUINT_TO_POINTER(picked), id);
    return GPOINTER_TO_UINT(id);
}

/* If mprof has the same library loaded, its ifuncs have picked the same routines here. */
static GHashTable *list_resolvers(struct binary *library)
{
    GHashTable *resolvers = g_hash_table_new(NULL, NULL);
    void *handle = dlopen(binary_path(library), RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map;
    size_t count = 0;
    const struct code_range *ranges =
        handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? binary_ranges(library, &count) : NULL;
    for (size_t i = count; i-- > 0;) {
        char *picked = ranges[i].is_ifunc && ranges[i].symbol ? dlsym(handle, ranges[i].symbol) : NULL;
        if (picked)
            g_hash_table_insert(resolvers, picked - map->l_addr, (void *)&ranges[i]);
    }
    if (handle)
        dlclose(handle);
    return resolvers;
}

const struct code_range *ifunc_names_resolver(struct ifunc_names *names, struct binary *library,
                                              uint64_t elf_addr)
{
    if (!g_hash_table_contains(names->resolvers, library))
        g_hash_table_insert(names->resolvers, library, list_resolvers(library));
    return g_hash_table_lookup(g_hash_table_lookup(names->resolvers, library), GSIZE_TO_POINTER(elf_addr));
}

procedure_id ifunc_names_translate(const struct ifunc_names *names, procedure_id procedure)
{
    void *name = g_hash_table_lookup(names->best, GUINT_TO_POINTER(procedure));
    return name ? GPOINTER_TO_UINT(name) : procedure;
}
