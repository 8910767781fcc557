/* Linking the numbered entries to their parents and children. */
#include "profiler/callgraph/draft.h"
#include "profiler/metric.h"
#include "profiler/ordering.h"

static int compare_arcs(const void *first, const void *second)
{
    const struct graph_arc *a = first, *b = second;

    LARGER_FIRST(a->self + a->descendants, b->self + b->descendants);
    LARGER_FIRST(a->has_cost, b->has_cost);
    LARGER_FIRST(a->calls, b->calls);
    SMALLER_FIRST(a->caller, b->caller);
    SMALLER_FIRST(a->callee, b->callee);
    return 0;
}

static int compare_arc_pointers(const void *first, const void *second)
{
    return compare_arcs(*(const struct graph_arc *const *)first, *(const struct graph_arc *const *)second);
}

/* Grouping first and sorting each caller's few arcs is much quicker than sorting them all. */
static void copy_by_caller(const struct draft *draft, const struct callgraph *graph, GArray *arcs)
{
    const struct metric *metric = profile_metric(draft->profile, draft->metric);
    g_autoptr(GArray) edges = edges_new();

    for (uint32_t i = 0; i < draft->arcs->len; i++)
        edges_add(edges, graph->entry_of[draft_arc(draft, i)->caller], i);
    g_auto(Digraph) by_caller = digraph_new(graph->entry_count + 1, edges);
    struct graph_arc *copies = (struct graph_arc *)g_array_set_size(arcs, draft->arcs->len)->data;

    /* A loop of its own lets the cache misses overlap. */
    for (uint32_t i = 0; i < arcs->len; i++)
        copies[i] = *draft_arc(draft, by_caller.targets[i]);
    for (uint32_t i = 0; i < arcs->len; i++) {
        copies[i].caller = graph->entry_of[copies[i].caller];
        copies[i].callee = graph->entry_of[copies[i].callee];
        copies[i].self = metric_amount(metric, copies[i].self);
        copies[i].descendants = metric_amount(metric, copies[i].descendants);
    }
    for (uint32_t caller = 1; caller <= graph->entry_count; caller++) {
        uint32_t start = by_caller.start[caller], end = by_caller.start[caller + 1];

        if (end > start)
            qsort(copies + start, end - start, sizeof *copies, compare_arcs);
    }
}

/* Appends an arc from each caller outside a cycle to the cycle as a whole. */
static void add_arcs_into_cycles(const struct callgraph *graph, GArray *arcs)
{
    g_autofree uint32_t *latest = g_new0(uint32_t, graph->cycle_count + 1UL);

    for (uint32_t i = 0; i < graph->arc_count; i++) {
        struct graph_arc arc = g_array_index(arcs, struct graph_arc, i);
        uint32_t cycle = graph->entries[arc.callee].cycle;

        if (cycle == 0 || graph->entries[arc.caller].cycle == cycle)
            continue;
        struct graph_arc *sum = &g_array_index(arcs, struct graph_arc, latest[cycle]);
        if (latest[cycle] && sum->caller == arc.caller) {
            sum->calls = count_sum(sum->calls, arc.calls);
            sum->has_cost |= arc.has_cost;
            sum->self += arc.self;
            sum->descendants += arc.descendants;
        } else {
            arc.callee = graph->cycles[cycle];
            latest[cycle] = arcs->len;
            g_array_append_val(arcs, arc);
        }
    }
}

static void make_room_for_relatives(struct callgraph *graph, uint32_t count)
{
    const struct graph_arc **room = g_new(const struct graph_arc *, 2UL * count + 1);

    graph->storage.relatives = room;
    for (uint32_t i = 0; i < count; i++) {
        graph->entries[graph->arcs[i].callee].parent_count++;
        graph->entries[graph->arcs[i].caller].child_count++;
    }
    for (uint32_t index = 1; index <= graph->entry_count; index++) {
        struct graph_entry *entry = &graph->entries[index];

        entry->parents = room;
        entry->children = room + entry->parent_count;
        room = entry->children + entry->child_count;
        entry->parent_count = entry->child_count = 0;
    }
}

static void link_relatives(struct callgraph *graph, uint32_t count)
{
    make_room_for_relatives(graph, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct graph_arc *arc = &graph->arcs[i];
        struct graph_entry *caller = &graph->entries[arc->caller], *callee = &graph->entries[arc->callee];

        if (caller == callee) {
            caller->recursion = arc;
            continue;
        }
        callee->parents[callee->parent_count++] = arc;
        if (i < graph->arc_count)
            caller->children[caller->child_count++] = arc;
    }
    for (uint32_t index = 1; index <= graph->entry_count; index++) {
        struct graph_entry *entry = &graph->entries[index];
        qsort((void *)entry->parents, entry->parent_count, sizeof *entry->parents, compare_arc_pointers);
    }
}

void draft_publish_arcs(const struct draft *draft, struct callgraph *graph)
{
    GArray *arcs = g_array_new(false, false, sizeof(struct graph_arc));

    copy_by_caller(draft, graph, arcs);
    graph->arc_count = arcs->len;
    add_arcs_into_cycles(graph, arcs);
    uint32_t count = arcs->len;
    graph->arcs = (struct graph_arc *)g_array_free(arcs, false);
    link_relatives(graph, count);
}
