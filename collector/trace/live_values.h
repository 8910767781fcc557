/* Which of a procedure's values can be shown at an instruction, and where they are there. */
#pragma once

#include "collector/trace/values.h"

/* NULL if DWARF does not describe the procedure. */
struct live_values *live_values_new(struct binary *binary, struct variables *variables, uint64_t entry_addr,
                                    bool with_locals);
void live_values_free(struct live_values *live);

/* Each gives a new list. There is none for a procedure that returns nothing. */
struct values *live_arguments(const struct live_values *live);
struct values *live_result(const struct live_values *live);

/* Must be asked of each instruction in turn, by address, since it learns from them. */
struct values *live_variables(struct live_values *live, uint64_t elf_addr, uint32_t length);
