/* Following the paths of one call graph a step at a time, outwards from the root of a flame graph. */
#pragma once

#include "profiler/callgraph.h"
#include "profiler/digraph.h"

/* A cost that has come some way along a path. */
struct strand {
    uint32_t entry; /* 0 at the root */
    stack_id stack;
    double cost;
};

struct paths {
    const struct callgraph *graph;
    void (*follow)(const struct paths *paths, struct strand strand, GArray *next);
    /* Only for stacks that are followed from the callers: */
    double *stack_costs;
    struct digraph callees;
};

struct paths paths_new(const struct callgraph *graph, bool inverted);
void paths_clear(struct paths *paths);

/* Appends the strands into which this one divides at its next step. */
static inline void paths_follow(const struct paths *paths, struct strand strand, GArray *next)
{
    paths->follow(paths, strand, next);
}
