#include "collector/hook_choice.h"

#include "collector/hook_roles.h"
#include "profiler/names.h"
#include "profiler/symbols/demangle.h"

struct known_allocator {
    const char *symbol;
    union hook_role role;
};

#define ALLOCATOR(symbol, ...) \
    { \
        symbol, \
        { \
            .kind = HOOK_ALLOCATOR, __VA_ARGS__ \
        } \
    }

static const struct known_allocator malloc_family[] = {
    ALLOCATOR("malloc", .size_argument = 1),
    ALLOCATOR("calloc", .size_argument = 2, .count_argument = 1),
    ALLOCATOR("realloc", .size_argument = 2, .freed_argument = 1),
    ALLOCATOR("reallocarray", .size_argument = 3, .count_argument = 2, .freed_argument = 1),
    ALLOCATOR("memalign", .size_argument = 2),
    ALLOCATOR("aligned_alloc", .size_argument = 2),
    ALLOCATOR("posix_memalign", .size_argument = 3, .stores_result = true),
    ALLOCATOR("valloc", .size_argument = 1),
    ALLOCATOR("pvalloc", .size_argument = 1),
    {0},
};

#define NEW(suffix) \
    ALLOCATOR("_Znwm" suffix, .size_argument = 1), ALLOCATOR("_Znam" suffix, .size_argument = 1)

static const struct known_allocator operator_new[] = {
    NEW(""), NEW("RKSt9nothrow_t"), NEW("St11align_val_t"), NEW("St11align_val_tRKSt9nothrow_t"), {0},
};

#define DELETE(suffix) \
    ALLOCATOR("_ZdlPv" suffix, .freed_argument = 1), ALLOCATOR("_ZdaPv" suffix, .freed_argument = 1)

static const struct known_allocator operator_delete[] = {
    DELETE(""),
    DELETE("m"),
    DELETE("RKSt9nothrow_t"),
    DELETE("St11align_val_t"),
    DELETE("mSt11align_val_t"),
    DELETE("St11align_val_tRKSt9nothrow_t"),
    {0},
};

static const struct known_allocator free_family[] = {
    ALLOCATOR("free", .freed_argument = 1),
    ALLOCATOR("free_sized", .freed_argument = 1),
    ALLOCATOR("free_aligned_sized", .freed_argument = 1),
    {0},
};

static const struct known_allocator mmap_family[] = {
    ALLOCATOR("mmap", .is_mapping = true, .size_argument = 2),
    ALLOCATOR("munmap", .is_mapping = true, .freed_argument = 1),
    ALLOCATOR("mremap", .is_mapping = true, .size_argument = 3, .freed_argument = 1),
    {0},
};

static const struct known_allocator boehm_family[] = {
    ALLOCATOR("GC_malloc", .size_argument = 1),
    ALLOCATOR("GC_malloc_atomic", .size_argument = 1),
    ALLOCATOR("GC_malloc_uncollectable", .size_argument = 1),
    ALLOCATOR("GC_malloc_atomic_uncollectable", .size_argument = 1),
    ALLOCATOR("GC_malloc_ignore_off_page", .size_argument = 1),
    ALLOCATOR("GC_malloc_atomic_ignore_off_page", .size_argument = 1),
    ALLOCATOR("GC_malloc_stubborn", .size_argument = 1),
    ALLOCATOR("GC_malloc_kind", .size_argument = 1),
    ALLOCATOR("GC_malloc_explicitly_typed", .size_argument = 1),
    ALLOCATOR("GC_calloc_explicitly_typed", .size_argument = 2, .count_argument = 1),
    ALLOCATOR("GC_generic_malloc", .size_argument = 1),
    ALLOCATOR("GC_gcj_malloc", .size_argument = 1),
    ALLOCATOR("GC_realloc", .size_argument = 2),
    ALLOCATOR("GC_memalign", .size_argument = 2),
    ALLOCATOR("GC_posix_memalign", .size_argument = 3, .stores_result = true),
    ALLOCATOR("GC_debug_malloc", .size_argument = 1),
    ALLOCATOR("GC_debug_malloc_atomic", .size_argument = 1),
    ALLOCATOR("GC_debug_malloc_uncollectable", .size_argument = 1),
    ALLOCATOR("GC_debug_realloc", .size_argument = 2),
    {0},
};

static void add_hook(GArray *hooks, uint64_t elf_addr, union hook_role role)
{
    struct hook_request hook = {elf_addr, role.word};

    for (guint i = 0; i < hooks->len; i++)
        if (g_array_index(hooks, struct hook_request, i).elf_addr == elf_addr)
            return;
    if (elf_addr)
        g_array_append_val(hooks, hook);
}

static bool exports(struct binary *binary, const char *symbol)
{
    return binary_find_symbol(binary, symbol, true) != 0;
}

/* `manner` has the flags that the whole family gets. */
static void add_family(GArray *hooks, struct binary *binary, const struct known_allocator *family,
                       union hook_role manner)
{
    for (; family->symbol; family++)
        add_hook(hooks, binary_find_symbol(binary, family->symbol, true),
                 (union hook_role){family->role.word | manner.word});
}

static bool is_libc(struct binary *binary)
{
    return exports(binary, "gnu_get_libc_version");
}

static void add_standard_allocators(GArray *hooks, struct binary *binary, bool heap, struct profile *notes)
{
    /* A sanitizer's reports, and its search for leaks, depend on who called the allocator. */
    bool is_sanitizer = exports(binary, "__sanitizer_get_allocated_size");
    /* The C++ runtime's own operator new calls malloc; a replacement need not. */
    bool replaces_new = !exports(binary, "__cxa_get_globals") || exports(binary, "malloc");
    union hook_role manner = {.at_entry_only = is_sanitizer, .is_followed = heap && !is_sanitizer};

    if (is_libc(binary) && !heap)
        add_hook(hooks, binary_find_symbol(binary, "malloc", true),
                 (union hook_role){.kind = HOOK_ALLOCATOR, .size_argument = 1, .is_libc_malloc = true});
    add_family(hooks, binary, malloc_family, manner);
    add_family(hooks, binary, boehm_family, (union hook_role){0});
    if (replaces_new)
        add_family(hooks, binary, operator_new, manner);
    if (manner.is_followed)
        add_family(hooks, binary, free_family, manner);
    if (manner.is_followed && replaces_new)
        add_family(hooks, binary, operator_delete, manner);
    if (manner.is_followed && is_libc(binary))
        add_family(hooks, binary, mmap_family, manner);
    if (heap && (is_sanitizer || exports(binary, "GC_malloc")))
        profile_warn(
            notes, "",
            "live memory leaves out the blocks that %s hands out, since their release cannot be seen",
            binary_path(binary));
}

static bool is_named(const struct code_range *range, const char *name)
{
    if (!range->symbol || range->is_plt || range->owner_addr != range->elf_addr)
        return false;
    if (g_str_equal(range->symbol, name))
        return true;

    g_autofree char *demangled = demangle(range->symbol);
    g_autofree char *bare = demangled ? name_shorten(demangled, NAME_BARE) : NULL;
    return bare && (g_str_equal(bare, name) || g_str_equal(demangled, name));
}

static bool add_named(GArray *hooks, struct binary *binary, const struct named_allocator *allocator)
{
    union hook_role role = {
        .kind = HOOK_ALLOCATOR, .size_argument = allocator->size_argument, .has_stack_arguments = true};
    guint before = hooks->len;
    size_t count = 0;
    const struct code_range *ranges = binary_ranges(binary, &count);

    add_hook(hooks, binary_find_symbol(binary, allocator->name, false), role);
    for (size_t i = 0; i < count; i++)
        if (is_named(&ranges[i], allocator->name))
            add_hook(hooks, ranges[i].elf_addr, role);
    return hooks->len > before;
}

static void add_named_allocators(GArray *hooks, struct binary *binary, const struct run_settings *settings,
                                 GHashTable *found)
{
    for (guint i = 0; i < settings->allocators->len; i++) {
        const struct named_allocator *allocator =
            &g_array_index(settings->allocators, struct named_allocator, i);

        if (add_named(hooks, binary, allocator))
            g_hash_table_add(found, allocator->name);
    }
}

#define AS_SYMBOL(name) #name,

GArray *hook_choice_for(struct binary *binary, const struct run_settings *settings,
                        GHashTable *found_allocators, struct profile *notes)
{
    static const char *const libc_symbols[] = {LIBC_HOOKS(AS_SYMBOL)};
    GArray *hooks = g_array_new(false, false, sizeof(struct hook_request));

    if (is_libc(binary))
        for (uint32_t kind = 0; kind < LIBC_HOOK_COUNT; kind++)
            add_hook(hooks, binary_find_symbol(binary, libc_symbols[kind], true),
                     (union hook_role){.kind = kind});
    if (settings->memory)
        add_standard_allocators(hooks, binary, settings->heap, notes);
    add_named_allocators(hooks, binary, settings, found_allocators);
    return hooks;
}
