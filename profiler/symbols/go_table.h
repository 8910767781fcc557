/*
 * The table by which a Go program unwinds and names itself, from Go 1.18 on. Go code has no .eh_frame,
 * its leaves keep no frame pointer, and stripping leaves this table in place.
 */
#pragma once

#include "profiler/symbols/binary.h"

struct go_table;

/* NULL if the binary has none. Free it with g_free, before the binary. */
struct go_table *go_table_open(struct binary *binary);

struct unwind_rule go_table_rule(const struct go_table *table, uint64_t elf_addr);

/* As binary_frame, or NO_FRAME outside Go code. */
frame_id go_table_frame(const struct go_table *table, struct profile *profile, uint64_t elf_addr);
