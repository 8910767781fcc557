#include "collector/outside/code.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <unistd.h>

#define AGENT_SUFFIX "/mprof-agent.so"
#define DELETED_SUFFIX " (deleted)"

struct code_set {
    GHashTable *by_identity;
    GPtrArray *all; /* also those whose file has since been written over */
};

static void code_free(void *data)
{
    struct code *code = data;

    jit_names_free(code->jit_names);
    g_free(code->go_table);
    binary_close(code->binary);
    g_free(code->path);
    g_free(code);
}

struct code_set *code_set_new(void)
{
    struct code_set *set = g_new(struct code_set, 1);

    set->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    set->all = g_ptr_array_new_with_free_func(code_free);
    return set;
}

void code_set_free(struct code_set *set)
{
    g_hash_table_unref(set->by_identity);
    g_ptr_array_unref(set->all);
    g_free(set);
}

bool code_is_unchanged(const struct code *code)
{
    struct stat now;

    if (code->fd < 0)
        return true;
    return fstat(code->fd, &now) == 0 && file_identity_of(&now).size == code->identity.size &&
           file_identity_of(&now).modified_ns == code->identity.modified_ns;
}

static bool open_if_same(struct code *code, const char *route, uint64_t inode)
{
    struct stat file;

    if (stat(route, &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != inode)
        return false;

    int fd = open(route, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    code->binary = fd >= 0 ? binary_open_fd(fd, code->path, NULL) : NULL;
    if (!code->binary)
        return false;
    code->fd = fd;
    code->identity = file_identity_of(&file);
    code->go_table = go_table_open(code->binary);
    return true;
}

/* The path may be in a container, or lead to a newer file, or to none; and the process may have ended. */
static void open_file(struct code *code, pid_t pid, const struct code_mapping *mapping)
{
    char *routes[] = {
        g_strdup(code->path),
        g_strdup_printf("/proc/%d/root%s", pid, code->path),
        g_strdup_printf("/proc/%d/exe", pid),
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end),
    };
    bool opened = false;

    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        opened = opened || open_if_same(code, routes[i], mapping->inode);
        g_free(routes[i]);
    }
}

/* `path` is NULL for code made at run time. */
static struct code *code_new(const char *path, pid_t pid, const struct code_mapping *mapping)
{
    struct code *code = g_new(struct code, 1);

    *code = (struct code){.path = g_strdup(path), .jit_names = jit_names_new(pid), .fd = -1};
    if (!path)
        return code;
    if (g_str_equal(path, VDSO_NAME))
        code->binary = binary_open_vdso();
    else
        open_file(code, pid, mapping);
    code->is_agent = g_str_has_suffix(path, AGENT_SUFFIX);
    /* Runtimes also keep the code they make in files that have no name. */
    if (!code->binary && g_str_has_prefix(path, "/memfd:"))
        g_clear_pointer(&code->path, g_free);
    return code;
}

static char *path_of(const struct code_mapping *mapping)
{
    const char *path = mapping->path;

    if (!g_str_equal(path, VDSO_NAME) && (mapping->inode == 0 || g_str_has_prefix(path, "/dev/zero")))
        return NULL;
    return g_strndup(path,
                     strlen(path) - (g_str_has_suffix(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

struct code *code_set_find(struct code_set *set, pid_t pid, const struct code_mapping *mapping)
{
    g_autofree char *path = path_of(mapping);
    g_autofree char *identity =
        path ? g_strdup_printf("%" PRIu64 " %s", mapping->inode, path) : g_strdup_printf("%d", pid);
    struct code *code = g_hash_table_lookup(set->by_identity, identity);

    if (!code || !code_is_unchanged(code)) {
        code = code_new(path, pid, mapping);
        g_ptr_array_add(set->all, code);
        g_hash_table_insert(set->by_identity, g_steal_pointer(&identity), code);
    }
    return code;
}

uint64_t code_bias(const struct code *code, const struct code_mapping *mapping)
{
    uint64_t page_mask = (uint64_t)getpagesize() - 1;
    GElf_Phdr segment;

    for (int i = 0; code->binary && gelf_getphdr(binary_elf(code->binary), i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            mapping->file_offset >= (segment.p_offset & ~page_mask) &&
            mapping->file_offset < segment.p_offset + segment.p_filesz)
            return mapping->start - mapping->file_offset - (segment.p_vaddr - segment.p_offset);
    }
    return code->path ? mapping->start - mapping->file_offset : 0;
}
