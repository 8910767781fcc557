/* A trace's tables as the bytes of definition blocks, and back. */
#pragma once

#include "profiler/trace/layout.h"
#include "profiler/trace/trace.h"

/* How much of each table has been encoded. Starts as zeros. */
struct defined {
    bool run;
    uint32_t procedures, sites, threads, sources, notes;
};

/* Appends rows that are new since `done`, a block's worth at most. Appends nothing when there are none. */
void definitions_encode(const struct trace *trace, struct defined *done, GByteArray *out);

/* Appends a thread that was encoded before, and has changed. */
void definitions_encode_thread(const struct trace *trace, uint32_t id, GByteArray *out);

/* Adds a block's rows to the trace. False if they make no sense. */
bool definitions_decode(struct trace *trace, struct bytes block);
