/* What the user asked of a trace, beyond what a run has too. */
#pragma once

#include "profiler/trace/filter.h"

struct trace_settings {
    struct trace_filter filter;
    GRegex *branches, *step; /* or NULL */
    bool with_values, prints;
    uint32_t last; /* 0 to keep all events */
};
