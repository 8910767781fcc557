/*
 * Each thread's counter block, which lies in the recording and is what its gs base points to. It starts
 * zeroed, with this head; each counted module's counters follow at that module's counter_offset.
 */
#pragma once

#include <stdint.h>

/* Calls whose caller or callee is known only at run time. Rows are only added, and are summed by key. */
struct pair_row {
    uint64_t from, to; /* 0 in `from`: a free row */
    int64_t count;
};

struct counter_head {
    struct agent_thread *thread; /* the agent's own state for the thread */
    uint64_t lost_calls;         /* for want of room in the recording */
    uint64_t stub_words[30];     /* the counting code's own; a zeroed block has no pair table yet */
};
