/* A binary's unwind data, and the bounds of procedures that it tells. */
#include "profiler/symbols/binary_private.h"

struct eh_frame {
    struct unwind_table table;
    GByteArray *copy; /* holds the table when the binary has no .eh_frame_hdr */
};

/* .eh_frame_hdr as linkers write it. Its rows follow, in order of code address. */
struct header {
    uint8_t version, frames_encoding, count_encoding, row_encoding;
    int32_t frames; /* from this field */
    uint32_t count;
};
struct row {
    int32_t code, entry; /* from the header */
};
static const struct header USUAL_HEADER = {
    .version = 1, .frames_encoding = 0x1b, .count_encoding = 0x03, .row_encoding = 0x3b};

static bool is_usual(const void *header)
{
    return memcmp(header, &USUAL_HEADER, offsetof(struct header, frames)) == 0;
}

static uint64_t find_header(const struct binary *binary, uint64_t *size)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME) {
            *size = header.p_filesz;
            return header.p_vaddr;
        }
    }
    return 0;
}

static bool use_linked_header(const struct binary *binary, struct unwind_table *table)
{
    uint64_t size = 0, header_addr = find_header(binary, &size);
    const uint8_t *header = header_addr ? binary_bytes(binary, header_addr, sizeof(struct header)) : NULL;
    if (!header || !is_usual(header))
        return false;

    /* The segment may hold much else: read only the two sections, if the file says where they are. */
    const struct segment *segment = binary_segment_at(binary, header_addr);
    uint64_t start = segment->elf_addr, end = start + segment->size;
    GElf_Shdr frames;
    if (binary_section(binary, ".eh_frame", &frames)) {
        start = MIN(header_addr, frames.sh_addr);
        end = MAX(header_addr + size, frames.sh_addr + frames.sh_size);
    }
    const uint8_t *bytes = binary_bytes(binary, start, end - start);
    if (!bytes || end < header_addr + sizeof(struct header))
        return false;
    *table =
        (struct unwind_table){.bytes = bytes, .size = end - start, .addr = start, .header_addr = header_addr};
    return true;
}

static int compare_rows_by_code(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return (a->code > b->code) - (a->code < b->code);
}

static int compare_rows_by_entry(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

/* The rows of a header that stands just after these entries. Assemblers make code addresses relative. */
static GArray *list_rows(const uint8_t *frames, size_t size)
{
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    struct {
        uint32_t length, common_entry, code;
    } entry;
    for (size_t at = 0; at + sizeof entry <= size; at += sizeof entry.length + entry.length) {
        memcpy(&entry, frames + at, sizeof entry);
        if (!entry.length || !entry.common_entry)
            continue;
        struct row row = {.code = at + 2 * sizeof(uint32_t) + entry.code - size, .entry = at - size};
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows_by_code);
    return rows;
}

/* Static programs are linked without a header. */
static void build_header(const struct binary *binary, struct eh_frame *eh_frame)
{
    GElf_Shdr section;
    if (!binary_section(binary, ".eh_frame", &section) || section.sh_size > INT32_MAX / 2)
        return;
    const uint8_t *frames = binary_bytes(binary, section.sh_addr, section.sh_size);
    if (!frames)
        return;
    g_autoptr(GArray) rows = list_rows(frames, section.sh_size);
    struct header header = USUAL_HEADER;
    header.frames = -(int32_t)(section.sh_size + offsetof(struct header, frames));
    header.count = rows->len;

    GByteArray *copy = eh_frame->copy = g_byte_array_new();
    g_byte_array_append(copy, frames, section.sh_size);
    g_byte_array_append(copy, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(copy, (const uint8_t *)rows->data, rows->len * sizeof(struct row));
    eh_frame->table = (struct unwind_table){
        .bytes = copy->data,
        .size = copy->len,
        .addr = section.sh_addr,
        .header_addr = section.sh_addr + section.sh_size,
    };
}

const struct unwind_table *binary_unwind_table(struct binary *binary)
{
    if (!binary->eh_frame) {
        binary->eh_frame = g_new0(struct eh_frame, 1);
        if (!use_linked_header(binary, &binary->eh_frame->table))
            build_header(binary, binary->eh_frame);
    }
    return binary->eh_frame->table.bytes ? &binary->eh_frame->table : NULL;
}

void eh_frame_free(struct eh_frame *eh_frame)
{
    g_clear_pointer(&eh_frame->copy, g_byte_array_unref);
    g_free(eh_frame);
}

/* The header's rows in the order in which the compiler wrote their entries. */
static GArray *rows_as_written(const struct unwind_table *table)
{
    size_t start = table->header_addr - table->addr + sizeof(struct header);
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    g_array_append_vals(rows, table->bytes + start,
                        MIN(unwind_entry_count(table), (table->size - start) / sizeof(struct row)));
    g_array_sort(rows, compare_rows_by_entry);
    return rows;
}

/* A procedure starts with only its return address on the stack. */
static bool starts_inside_frame(const struct unwind_table *table, uint64_t addr)
{
    struct unwind_rule rule = unwind_find_rule(table, addr);
    return rule.kind == UNWIND_RULE_SIMPLE && !rule.signal_frame &&
           (rule.cfa_register != UNWIND_SP || rule.cfa_offset != sizeof(uint64_t));
}

/* GCC writes a .cold part's entry right after its procedure's, and the linker puts its code earlier. */
static void find_cold_parts(const struct unwind_table *table, GArray *ranges)
{
    g_autoptr(GArray) rows = rows_as_written(table);
    for (guint i = 1; i < rows->len; i++) {
        uint64_t owner_addr = table->header_addr + g_array_index(rows, struct row, i - 1).code;
        uint64_t addr = table->header_addr + g_array_index(rows, struct row, i).code;
        if (addr >= owner_addr || !starts_inside_frame(table, addr) || starts_inside_frame(table, owner_addr))
            continue;
        guint index;
        if (g_array_binary_search(ranges, &addr, compare_addresses, &index))
            g_array_index(ranges, struct code_range, index).owner_addr = owner_addr;
    }
}

GArray *binary_unwind_ranges(struct binary *binary)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct code_range));
    const struct unwind_table *table = binary_unwind_table(binary);
    if (!table)
        return ranges;
    uint64_t end = 0;
    for (size_t i = 0, count = unwind_entry_count(table); i < count; i++) {
        struct unwind_entry entry;
        if (!unwind_entry_at(table, i, &entry) || entry.addr < end || entry.addr + entry.size <= entry.addr)
            continue;
        struct code_range range = {.elf_addr = entry.addr, .size = entry.size, .owner_addr = entry.addr};
        g_array_append_val(ranges, range);
        end = entry.addr + entry.size;
    }
    find_cold_parts(table, ranges);
    return ranges;
}
