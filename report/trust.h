/* Where a call graph's figures come from and how far they can be trusted, in the words every view uses. */
#pragma once

#include "profiler/callgraph.h"

/* Lines of the form "label: text", printable, with the warnings last. The array frees its strings. */
GPtrArray *trust_lines(const struct callgraph *graph);

/* The warnings alone that concern this graph, with no label and not yet made printable. Likewise freed. */
GPtrArray *trust_warnings(const struct callgraph *graph);

/* "measured", "recorded" or "estimated". */
const char *trust_attribution(const struct metric *metric);
