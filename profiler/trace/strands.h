/* The frames that are open at some point of a trace, which follow from the events before it. */
#pragma once

#include "profiler/trace/trace.h"

struct trace_frame {
    uint64_t call, start_ns;
    uint32_t site; /* where it was opened */
    uint32_t depth;
};

struct strand {
    uint64_t key;               /* the thread and the strand's number */
    struct trace_frame *frames; /* outermost first */
    uint32_t count, capacity;
    uint64_t mark; /* the user's own; starts as 0 */
};

/* Starts as zeros. */
struct strands {
    GHashTable *by_key;
    GArray *running; /* by thread: the number of the machine strand that it was last on */
};

void strands_clear(struct strands *strands);

/* Makes an empty one if need be. Its address lasts until strands_clear. */
struct strand *strands_find(struct strands *strands, uint32_t thread, uint32_t number);

/* The same, noting that the thread has an event there. */
struct strand *strands_enter(struct strands *strands, uint32_t thread, uint32_t number);
uint32_t strands_running(const struct strands *strands, uint32_t thread);

/* A thread's machine and runtime frames as one stack of struct trace_frame, outermost first. */
GArray *strands_stack(struct strands *strands, uint32_t thread);

/* Makes `other`, which has been entered before, the current strand, and the current one the other. */
static inline void strands_swap(struct strands *strands, struct strand **current, struct strand **other)
{
    struct strand *strand = *other;

    *other = *current;
    *current = strand;
    if ((uint32_t)strand->key != RUNTIME_STRAND)
        g_array_index(strands->running, uint32_t, strand->key >> 32) = (uint32_t)strand->key;
}

void strand_grow(struct strand *strand);

static inline const struct trace_frame *strand_top(const struct strand *strand)
{
    return strand->count ? &strand->frames[strand->count - 1] : NULL;
}

static inline void strand_push(struct strand *strand, struct trace_frame frame)
{
    if (!strand->frames || strand->count == strand->capacity)
        strand_grow(strand);
    strand->frames[strand->count++] = frame;
}

/* Opens or closes the event's frame, if it does either. */
static inline void strand_apply(struct strand *strand, const struct trace_event *event)
{
    if (port_opens(event->port))
        strand_push(strand, (struct trace_frame){event->call, event->start_ns, event->site, event->depth});
    else if (port_closes(event->port) && strand->count)
        strand->count--;
}
