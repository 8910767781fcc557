/* One basic block as a Graphviz node. */
#pragma once

#include "report/blocks/sketch.h"

struct box_context {
    const struct callgraph *graph;
    struct source_files *files;
    bool may_abridge; /* long blocks */
};

/* Appends the node's attributes, without the brackets. */
void box_describe(GString *dot, const struct box_context *context, const struct sketch *sketch,
                  uint32_t block);

/* A new string such as "0.120 seconds (12.0%)", not yet escaped. */
char *box_cost_text(const struct callgraph *graph, double amount);
