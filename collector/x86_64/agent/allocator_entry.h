/* The frame that allocator_entry.S builds around a call of a hooked allocator. */
#pragma once

/* Each hooked allocator has a slot, and a thunk that pushes the slot's number. */
#define SLOTS_OF_A_KIND 128
#define PLAIN_SLOTS 0
#define WIDE_SLOTS 128
#define AT_ENTRY_SLOTS 256
#define FOLLOWED_SLOTS 384
#define MALLOC_SLOTS 512
#define ALLOCATOR_SLOTS 640
#define ALLOCATOR_THUNK_BYTES 16

#ifndef __ASSEMBLER__

#include "profiler/symbols/unwind.h"

struct allocator_call {
    uint64_t arguments[6];
    uint64_t bx, fp;
    uint64_t slot, original_addr;
    uint64_t return_addr;
    uint64_t stack_arguments[];
};

extern const char allocator_thunks[];
extern uint64_t allocator_originals[ALLOCATOR_SLOTS];

static inline uint64_t allocator_argument(const struct allocator_call *call, unsigned number)
{
    return number <= 6 ? call->arguments[number - 1] : call->stack_arguments[number - 7];
}

static inline uint64_t allocator_call_original(const struct allocator_call *call)
{
    typedef uint64_t original(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    const uint64_t *words = call->arguments;

    return ((original *)call->original_addr)(words[0], words[1], words[2], words[3], words[4], words[5]);
}

static inline const uint64_t *allocator_return_slot(const struct allocator_call *call)
{
    return &call->return_addr;
}

/* The caller's frame. Its registers are given as saved, so that a walk that needs them logs their words. */
static inline struct unwind_state allocator_call_state(const struct allocator_call *call)
{
    return (struct unwind_state){.value = {[UNWIND_BX] = (uint64_t)&call->bx,
                                           [UNWIND_FP] = (uint64_t)&call->fp,
                                           [UNWIND_SP] = (uint64_t)call->stack_arguments,
                                           [UNWIND_PC] = call->return_addr},
                                 .known = 1 << UNWIND_BX | 1 << UNWIND_FP | 1 << UNWIND_SP | 1 << UNWIND_PC,
                                 .saved = 1 << UNWIND_BX | 1 << UNWIND_FP};
}

#endif
