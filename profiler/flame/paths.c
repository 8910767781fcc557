#include "profiler/flame/paths.h"

#include "profiler/metric.h"

/* Printed figures are rounded, so a procedure that is this little dearer than its arcs is not a root. */
static const double ROUNDING_SHARE = 0.001;

static void add_strand(GArray *next, uint32_t entry, stack_id stack, double cost)
{
    struct strand strand = {entry, stack, cost};

    if (cost > 0)
        g_array_append_val(next, strand);
}

static void add_stack(const struct callgraph *graph, GArray *next, stack_id stack, double cost)
{
    if (stack != EMPTY_STACK)
        add_strand(next, graph->entry_of[profile_top_procedure(graph->profile, stack)], stack, cost);
}

static double sample_cost(const struct callgraph *graph, const struct sample *sample)
{
    if (sample->metric != graph->metric || sample->value < 0)
        return 0;
    return metric_amount(profile_metric(graph->profile, graph->metric), sample->value);
}

static void follow_stack_callees(const struct paths *paths, struct strand strand, GArray *next)
{
    const struct digraph *callees = &paths->callees;

    for (uint32_t i = callees->start[strand.stack]; i < callees->start[strand.stack + 1]; i++)
        add_stack(paths->graph, next, callees->targets[i], paths->stack_costs[callees->targets[i]]);
}

static void follow_stack_callers(const struct paths *paths, struct strand strand, GArray *next)
{
    const struct callgraph *graph = paths->graph;

    if (strand.entry) {
        add_stack(graph, next, profile_stack(graph->profile, strand.stack)->parent, strand.cost);
        return;
    }
    for (uint32_t i = 0; i < graph->profile->samples->len; i++) {
        const struct sample *sample = profile_sample(graph->profile, i);

        add_stack(graph, next, sample->stack, sample_cost(graph, sample));
    }
}

static void sum_stacks(struct paths *paths)
{
    const struct profile *profile = paths->graph->profile;
    double *costs = g_new0(double, profile->stacks->len);
    g_autoptr(GArray) edges = edges_new();

    for (uint32_t i = 0; i < profile->samples->len; i++)
        costs[profile_sample(profile, i)->stack] += sample_cost(paths->graph, profile_sample(profile, i));
    for (stack_id id = profile->stacks->len - 1; id != EMPTY_STACK; id--) {
        costs[profile_stack(profile, id)->parent] += costs[id];
        if (costs[id] > 0)
            edges_add(edges, profile_stack(profile, id)->parent, id);
    }
    paths->stack_costs = costs;
    paths->callees = digraph_new(profile->stacks->len, edges);
}

/* The entry of a procedure's cycle as a whole, or else its own. */
static uint32_t component_of(const struct callgraph *graph, uint32_t index)
{
    return graph->entries[index].cycle ? graph->cycles[graph->entries[index].cycle] : index;
}

static bool is_member(const struct callgraph *graph, uint32_t index)
{
    return component_of(graph, index) != index;
}

static double cost_between_components(const struct callgraph *graph, const struct graph_arc *arc)
{
    bool within = component_of(graph, arc->caller) == component_of(graph, arc->callee);

    return within || !arc->has_cost ? 0 : MAX(arc->self + arc->descendants, 0);
}

static double sum_arcs(const struct callgraph *graph, const struct graph_arc *const *arcs, uint32_t count)
{
    double sum = 0;

    for (uint32_t i = 0; i < count; i++)
        sum += cost_between_components(graph, arcs[i]);
    return sum;
}

/* Never less than its parts, even where an archived report's figures disagree. */
static double outward_cost(const struct callgraph *graph, uint32_t index)
{
    const struct graph_entry *entry = &graph->entries[index];
    double parts = entry->member_count ? 0 : MAX(entry->self, 0);

    parts += sum_arcs(graph, entry->children, entry->child_count);
    for (uint32_t i = 0; i < entry->member_count; i++)
        parts += outward_cost(graph, entry->members[i]);
    return is_member(graph, index) ? parts : MAX(parts, entry->self + entry->descendants);
}

static void add_roots(const struct callgraph *graph, GArray *next)
{
    for (uint32_t index = 1; index <= graph->entry_count; index++) {
        const struct graph_entry *entry = &graph->entries[index];
        double called = sum_arcs(graph, entry->parents, entry->parent_count);
        double uncalled = entry->self + entry->descendants - called;

        if (!is_member(graph, index) && (called == 0 || uncalled > ROUNDING_SHARE * graph->total))
            add_strand(next, index, EMPTY_STACK, uncalled);
    }
}

static void follow_arc_callees(const struct paths *paths, struct strand strand, GArray *next)
{
    const struct callgraph *graph = paths->graph;
    const struct graph_entry *entry = &graph->entries[strand.entry];

    if (!strand.entry) {
        add_roots(graph, next);
        return;
    }
    double part = strand.cost / outward_cost(graph, strand.entry);
    for (uint32_t i = 0; i < entry->member_count; i++)
        add_strand(next, entry->members[i], EMPTY_STACK, part * outward_cost(graph, entry->members[i]));
    for (uint32_t i = 0; i < entry->child_count; i++)
        add_strand(next, component_of(graph, entry->children[i]->callee), EMPTY_STACK,
                   part * cost_between_components(graph, entry->children[i]));
}

static void follow_arc_callers(const struct paths *paths, struct strand strand, GArray *next)
{
    const struct callgraph *graph = paths->graph;
    const struct graph_entry *entry = &graph->entries[strand.entry];

    if (!strand.entry) {
        for (uint32_t i = 0; i < graph->flat_count; i++)
            add_strand(next, graph->flat[i], EMPTY_STACK, graph->entries[graph->flat[i]].self);
    } else if (is_member(graph, strand.entry)) {
        add_strand(next, component_of(graph, strand.entry), EMPTY_STACK, strand.cost);
    } else {
        double whole =
            MAX(sum_arcs(graph, entry->parents, entry->parent_count), entry->self + entry->descendants);

        for (uint32_t i = 0; i < entry->parent_count && whole > 0; i++)
            add_strand(next, entry->parents[i]->caller, EMPTY_STACK,
                       strand.cost * cost_between_components(graph, entry->parents[i]) / whole);
    }
}

struct paths paths_new(const struct callgraph *graph, bool inverted)
{
    struct paths paths = {.graph = graph};

    if (profile_metric(graph->profile, graph->metric)->attribution != ATTRIBUTION_MEASURED) {
        paths.follow = inverted ? follow_arc_callers : follow_arc_callees;
    } else if (inverted) {
        paths.follow = follow_stack_callers;
    } else {
        paths.follow = follow_stack_callees;
        sum_stacks(&paths);
    }
    return paths;
}

void paths_clear(struct paths *paths)
{
    g_free(paths->stack_costs);
    digraph_clear(&paths->callees);
}
