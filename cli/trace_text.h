/* Events as text, which `mprof replay` and `mprof trace --print` both write. */
#pragma once

#include "profiler/trace/trace.h"

#include <stdio.h>

/* What several traces that are printed in turn have in common. Starts as zeros, but for `out`. */
struct trace_page {
    FILE *out;
    const struct trace *trace; /* of the last event */
    uint32_t thread;
};

/* The printable names of one trace's procedures, made when first needed. The trace may grow. */
struct trace_names {
    const struct trace *trace;
    GPtrArray *labels;
};
const char *trace_names_label(struct trace_names *names, uint32_t site);
void trace_names_clear(struct trace_names *names);

/* One line of the indented call tree; a step has two or three. */
void trace_text_tree(struct trace_page *page, struct trace_names *names, const struct trace_event *event);

/* One line that stands alone, for grep. */
void trace_text_line(FILE *out, struct trace_names *names, const struct trace_event *event, uint64_t total);

/* Appends what an event says, without its place: "call fib(n=3)". For a step, its instruction. */
void trace_text_describe(GString *text, struct trace_names *names, const struct trace_event *event);

/* Appends values as "n=3, p=<nil>". */
void trace_text_values(GString *text, const char *values);

/* With three significant digits and a unit. */
void trace_text_duration(char text[static 32], uint64_t ns);
