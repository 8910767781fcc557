#include "profiler/symbols/location.h"

#include "profiler/symbols/die.h"

enum { MAX_OPERATIONS = 2 };

struct operation {
    Dwarf_Small code;
    Dwarf_Unsigned operands[3];
};

static struct location constant_of_bytes(const void *bytes, size_t size)
{
    struct location location = {.kind =
                                    size <= sizeof location.offset ? LOCATION_CONSTANT : LOCATION_UNKNOWN};

    memcpy(&location.offset, bytes, MIN(size, sizeof location.offset));
    return location;
}

/* What the first operation yields, taken as a whole expression. */
static struct location start_of(const struct operation *operation)
{
    Dwarf_Small code = operation->code;
    int64_t first = (int64_t)operation->operands[0];

    if (code >= DW_OP_reg0 && code <= DW_OP_reg31)
        return (struct location){LOCATION_VALUE, code - DW_OP_reg0, 0};
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return (struct location){LOCATION_MEMORY, code - DW_OP_breg0, first};
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return (struct location){LOCATION_CONSTANT, 0, code - DW_OP_lit0};
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
        return (struct location){LOCATION_CONSTANT, 0, first};
    switch (code) {
    case DW_OP_regx:
        return (struct location){LOCATION_VALUE, first, 0};
    case DW_OP_fbreg:
        return (struct location){LOCATION_MEMORY, BASE_FRAME, first};
    case DW_OP_call_frame_cfa:
        return (struct location){LOCATION_MEMORY, BASE_CFA, 0};
    case DW_OP_addr:
        return (struct location){LOCATION_MEMORY, BASE_MODULE, first};
    case DW_OP_implicit_value:
        return constant_of_bytes((const void *)(uintptr_t)operation->operands[1], first);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return (struct location){.kind = LOCATION_NONE};
    default:
        return (struct location){.kind = LOCATION_UNKNOWN};
    }
}

static struct location evaluate(struct dwarf_file *file, Dwarf_Locdesc_c expression, Dwarf_Unsigned count)
{
    struct operation operations[MAX_OPERATIONS];
    Dwarf_Unsigned branch;

    for (Dwarf_Unsigned i = 0; i < MIN(count, MAX_OPERATIONS); i++)
        if (!DWARF_CALL(file, dwarf_get_location_op_value_c, expression, i, &operations[i].code,
                        &operations[i].operands[0], &operations[i].operands[1], &operations[i].operands[2],
                        &branch))
            return (struct location){.kind = LOCATION_UNKNOWN};
    struct location location = count ? start_of(&operations[0]) : (struct location){.kind = LOCATION_NONE};
    if (count < 2 || location.kind == LOCATION_NONE)
        return location;

    Dwarf_Small last = count == 2 ? operations[1].code : 0;
    if (location.kind == LOCATION_MEMORY && (last == DW_OP_stack_value || last == DW_OP_deref))
        location.kind = last == DW_OP_deref ? LOCATION_INDIRECT : LOCATION_VALUE;
    else if (location.kind != LOCATION_CONSTANT || last != DW_OP_stack_value)
        location.kind = LOCATION_UNKNOWN;
    return location;
}

static void add_entry(struct dwarf_file *file, Dwarf_Loc_Head_c list, Dwarf_Unsigned index, GArray *ranges)
{
    Dwarf_Small entry_kind, source;
    Dwarf_Unsigned raw_start, raw_end, count, expression_offset, entry_offset;
    Dwarf_Bool lacks_addresses;
    Dwarf_Addr start, end;
    Dwarf_Locdesc_c expression;

    if (!DWARF_CALL(file, dwarf_get_locdesc_entry_d, list, index, &entry_kind, &raw_start, &raw_end,
                    &lacks_addresses, &start, &end, &count, &expression, &source, &expression_offset,
                    &entry_offset) ||
        lacks_addresses || !count)
        return;
    bool is_fixed = source == DW_LKIND_expression;
    struct location_range range = {is_fixed ? 0 : start, is_fixed ? UINT64_MAX : end,
                                   evaluate(file, expression, count)};
    g_array_append_val(ranges, range);
}

static void add_entries(struct die die, Dwarf_Attribute attribute, GArray *ranges)
{
    Dwarf_Loc_Head_c list;
    Dwarf_Unsigned count;

    if (!DWARF_CALL(die.file, dwarf_get_loclist_c, attribute, &list, &count))
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++)
        add_entry(die.file, list, i, ranges);
    dwarf_file_free_locations(list);
}

static struct location constant_of(struct die die, Dwarf_Attribute attribute)
{
    Dwarf_Half form = 0;
    Dwarf_Block *block;

    DWARF_CALL(die.file, dwarf_whatform, attribute, &form);
    if (form == DW_FORM_block1 && DWARF_CALL(die.file, dwarf_formblock, attribute, &block)) {
        struct location location = constant_of_bytes(block->bl_data, block->bl_len);

        dwarf_dealloc(die.file->debug, block, DW_DLA_BLOCK);
        return location;
    }
    bool is_number = form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
                     form == DW_FORM_data8 || form == DW_FORM_sdata || form == DW_FORM_udata ||
                     form == DW_FORM_implicit_const;
    return (struct location){is_number ? LOCATION_CONSTANT : LOCATION_UNKNOWN, 0,
                             (int64_t)die_number(die, DW_AT_const_value)};
}

GArray *locations_read(struct die die, uint16_t name)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct location_range));
    bool is_constant = !die_has(die, name);
    g_auto(Die) holder = die_holder_of(die, is_constant ? DW_AT_const_value : name);
    Dwarf_Attribute attribute;

    if (!holder.handle || !DWARF_CALL(holder.file, dwarf_attr, holder.handle,
                                      is_constant ? DW_AT_const_value : name, &attribute))
        return ranges;
    if (is_constant)
        g_array_append_val(ranges, ((struct location_range){0, UINT64_MAX, constant_of(holder, attribute)}));
    else
        add_entries(holder, attribute, ranges);
    dwarf_dealloc_attribute(attribute);
    return ranges;
}

struct location location_at(const GArray *ranges, uint64_t elf_addr)
{
    for (guint i = 0; i < ranges->len; i++) {
        const struct location_range *range = &g_array_index(ranges, struct location_range, i);

        if (range->start <= elf_addr && elf_addr < range->end)
            return range->location;
    }
    return (struct location){.kind = LOCATION_NONE};
}

bool location_is_fixed(const GArray *ranges)
{
    return ranges->len == 1 && g_array_index(ranges, struct location_range, 0).end == UINT64_MAX;
}
