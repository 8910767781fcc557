/* Turns the processor's ticks into nanoseconds since the trace began. */
#pragma once

#include <stdint.h>

struct trace_clock {
    uint64_t first_ticks, first_monotonic_ns;
    uint64_t ticks; /* at the latest reading */
    double ns, ns_per_tick;
};

struct trace_clock trace_clock_start(void);

/* Takes a reading. The rate grows more exact with each, while time goes on without a jump. */
void trace_clock_read(struct trace_clock *clock);

/* Ticks before the start count as 0, and those from well after the latest reading as at that reading. */
static inline uint64_t trace_clock_ns(const struct trace_clock *clock, uint64_t ticks)
{
    double later_ns = (double)(int64_t)(ticks - clock->ticks) * clock->ns_per_tick;
    double ns = clock->ns + (later_ns < 1e10 ? later_ns : 0);

    return ns > 0 ? (uint64_t)(int64_t)ns : 0;
}
