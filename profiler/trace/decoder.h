/* Turns the bytes of a series of event blocks back into events. */
#pragma once

#include "profiler/trace/layout.h"
#include "profiler/trace/strands.h"

struct decoder {
    const struct trace *trace;
    struct bytes bytes; /* what is left of the block */
    struct strands strands;
    struct strand *strand, *other;
    uint64_t frame_count; /* on all strands */
    uint64_t number, time_ns, call;
};

enum decoded { DECODED_EVENT, DECODED_END, DECODED_NONSENSE };

/* Forgets all state, for a fresh block whose first event follows `events_before`. */
void decoder_restart(struct decoder *decoder, uint64_t events_before);

/*
 * The event's strings lie in the block. One that has no number of its own gets that of the event before.
 * At DECODED_END, bytes.overrun tells whether the block ended inside an event.
 */
enum decoded decoder_next(struct decoder *decoder, struct trace_event *event);
