#include "collector/jit_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct jit_code {
    uint64_t start, end;
    char name[];
};

struct jit_names {
    pid_t pid;
    GTree *code; /* disjoint; NULL until it is read */
};

struct jit_names *jit_names_new(pid_t pid)
{
    return g_memdup2(&(struct jit_names){.pid = pid}, sizeof(struct jit_names));
}

void jit_names_free(struct jit_names *names)
{
    g_clear_pointer(&names->code, g_tree_unref);
    g_free(names);
}

/* Ranges that overlap compare equal. */
static int compare_ranges(const void *left, const void *right, void *unused)
{
    const struct jit_code *a = left, *b = right;

    (void)unused;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

/* A line is "START SIZE NAME". Later code replaces what it overlaps. */
static void add_line(GTree *tree, char *line)
{
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);
    const char *name = g_strstrip(rest);

    if (!*name || start + size <= start)
        return;

    struct jit_code *code = g_malloc(sizeof *code + strlen(name) + 1);
    *code = (struct jit_code){start, start + size};
    memcpy(code->name, name, strlen(name) + 1);
    while (g_tree_remove(tree, code))
        continue;
    g_tree_insert(tree, code, code);
}

static GTree *read_map(pid_t pid)
{
    GTree *tree = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", pid), *line = NULL;
    struct stat status;
    size_t capacity = 0;

    /* Anyone can write to /tmp. */
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid != geteuid() && geteuid() != 0))
        return tree;

    FILE *map = fopen(path, "re");
    while (map && getline(&line, &capacity, map) > 0)
        add_line(tree, line);
    if (map)
        fclose(map);
    return tree;
}

frame_id jit_names_frame(struct jit_names *names, struct profile *profile, uint64_t runtime_addr)
{
    if (!names->code)
        names->code = read_map(names->pid);

    const struct jit_code *code =
        g_tree_lookup(names->code, &(struct jit_code){runtime_addr, runtime_addr + 1});
    struct procedure procedure = {.name = code ? code->name : "<generated code>",
                                  .module =
                                      profile_add_module(profile, (struct module){.path = "[generated]"})};

    procedure.symbol = procedure.name;
    return profile_add_frame(profile, (struct frame){.procedure = profile_add_procedure(profile, procedure)});
}
