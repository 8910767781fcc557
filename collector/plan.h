/*
 * A plan: all the changes to one module, worked out by the launcher and carried out by the agent. It is
 * one block of bytes without pointers, so it can lie in the recording and in the cache.
 */
#pragma once

#include <stdint.h>

/* `count` rows that start `offset` bytes into the plan. */
struct plan_table {
    uint32_t offset, count;
};

/* Every entry into a hooked procedure jumps through a cell, with registers and stack as the caller left. */
struct plan_hook {
    uint32_t role; /* the launcher's word to the agent; nothing to the planner */
    uint32_t cell_offset;
    uint32_t original_offset; /* code that behaves as the procedure did */
    uint32_t padding;
    uint64_t elf_addr;
};

/* Offsets are into the stub area, which the agent maps within reach of the module's code. */
struct plan {
    uint32_t size;          /* of the whole plan */
    uint32_t stub_size;     /* of the stub area */
    uint32_t counter_bytes; /* that each thread needs for this module */
    struct plan_table hooks;
};
