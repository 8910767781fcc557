#include "collector/outside/space.h"

#include "collector/outside/proc.h"

#include <stdlib.h>

struct space *space_new(struct code_set *codes, pid_t pid, const struct space *parent)
{
    struct space *space = g_new(struct space, 1);

    *space = (struct space){
        .codes = codes,
        .pid = pid,
        .regions = parent ? g_array_copy(parent->regions) : g_array_new(FALSE, FALSE, sizeof(struct region)),
        .has_agent = parent && parent->has_agent,
    };
    return space;
}

void space_free(struct space *space)
{
    g_array_unref(space->regions);
    g_free(space);
}

void space_clear(struct space *space)
{
    g_array_set_size(space->regions, 0);
    space->has_agent = false;
}

static struct region *region_at(const struct space *space, guint index)
{
    return &g_array_index(space->regions, struct region, index);
}

static guint first_ending_after(const struct space *space, uint64_t addr)
{
    guint low = 0, high = space->regions->len;

    while (low < high) {
        guint middle = (low + high) / 2;

        if (region_at(space, middle)->end <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Makes an address a boundary, and returns the index of the first region from there on. */
static guint split_at(struct space *space, uint64_t addr)
{
    guint index = first_ending_after(space, addr);

    if (index == space->regions->len || region_at(space, index)->start >= addr)
        return index;

    struct region upper = *region_at(space, index);

    upper.start = region_at(space, index)->end = addr;
    g_array_insert_val(space->regions, index + 1, upper);
    return index + 1;
}

void space_map(struct space *space, const struct code_mapping *mapping)
{
    struct code *code = code_set_find(space->codes, space->pid, mapping);
    struct region region = {mapping->start, mapping->end, code_bias(code, mapping), code};
    guint first = split_at(space, region.start), after = split_at(space, region.end);

    g_array_remove_range(space->regions, first, after - first);
    g_array_insert_val(space->regions, first, region);
    space->has_agent |= code->is_agent;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static void map_line(struct space *space, char *at)
{
    struct code_mapping mapping = {.start = strtoull(at, &at, 16)};

    if (*at != '-')
        return;
    mapping.end = strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof " rwxp" || at[3] != 'x')
        return;
    mapping.file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
    at += strspn(at, " ");
    mapping.inode = strtoull(at + strcspn(at, " "), &at, 10);
    mapping.path = at + strspn(at, " ");
    space_map(space, &mapping);
}

void space_load(struct space *space, pid_t tid)
{
    g_autofree char *maps = proc_contents(tid, "maps");

    if (!maps || !*maps)
        return;
    space_clear(space);
    for (char *rest = maps; rest;)
        map_line(space, strsep(&rest, "\n"));
}

const struct region *space_find(const struct space *space, uint64_t addr)
{
    guint index = first_ending_after(space, addr);

    return index < space->regions->len && region_at(space, index)->start <= addr ? region_at(space, index)
                                                                                 : NULL;
}
