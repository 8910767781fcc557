/* Turning a binary's addresses into a profile's procedures and frames. */
#include "profiler/symbols/binary_private.h"
#include "profiler/symbols/demangle.h"

#include <inttypes.h>

/* Code that no symbol or unwind entry covers is one procedure for each gap between those that do. */
static uint64_t gap_start(struct binary *binary, uint64_t elf_addr)
{
    const struct segment *segment = binary_segment_at(binary, elf_addr);
    size_t count = count_up_to(binary->ranges, elf_addr);
    uint64_t start = segment ? segment->elf_addr : 0;
    if (!count)
        return start;
    const struct code_range *before = &g_array_index(binary->ranges, struct code_range, count - 1);
    return MAX(start, before->elf_addr + before->size);
}

static char *symbol_of(const struct binary *binary, const struct code_range *range, uint64_t entry_addr)
{
    if (range && range->symbol)
        return g_strconcat(range->symbol, range->is_plt ? "@plt" : "", NULL);
    g_autofree char *module = g_path_get_basename(binary->path);
    return g_strdup_printf("%s+0x%" PRIx64, module, entry_addr);
}

procedure_id binary_procedure(struct binary *binary, struct profile *profile, uint64_t elf_addr)
{
    const struct code_range *range = binary_range_at(binary, elf_addr);
    uint64_t entry_addr = range ? range->owner_addr : gap_start(binary, elf_addr);
    g_autofree char *symbol =
        symbol_of(binary, range ? binary_range_at(binary, entry_addr) : NULL, entry_addr);
    g_autofree char *name = demangle(symbol);
    struct module module = {.path = binary->path, .build_id = binary_build_id(binary)};
    struct procedure procedure = {
        .name = name,
        .symbol = symbol,
        .module = profile_add_module(profile, module),
        .elf_addr = entry_addr,
    };
    return profile_add_procedure(profile, procedure);
}

frame_id binary_frame(struct binary *binary, struct profile *profile, uint64_t elf_addr)
{
    struct frame frame = {.procedure = binary_procedure(binary, profile, elf_addr), .elf_addr = elf_addr};
    return profile_add_frame(profile, frame);
}

void binary_stamp_sources(struct binary *binary, struct profile *profile)
{
    (void)binary;
    (void)profile;
}
