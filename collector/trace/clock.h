/* Turns the processor's ticks into nanoseconds since the trace began. */
#pragma once

#include <stdint.h>

enum { CLOCK_RATE_SHIFT = 32 };

struct trace_clock {
    uint64_t first_ticks, first_monotonic_ns;
    uint64_t ticks, ns; /* at the latest reading */
    int64_t rate;       /* nanoseconds a tick, shifted left */
};

struct trace_clock trace_clock_start(void);

/* Takes a reading. The rate grows more exact with each, while time goes on without a jump. */
void trace_clock_read(struct trace_clock *clock);

/* Ticks from before the start count as 0. */
static inline uint64_t trace_clock_ns(const struct trace_clock *clock, uint64_t ticks)
{
    int64_t ns = (int64_t)clock->ns +
                 (int64_t)((__int128)(int64_t)(ticks - clock->ticks) * clock->rate >> CLOCK_RATE_SHIFT);

    return ns > 0 ? (uint64_t)ns : 0;
}
