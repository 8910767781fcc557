#include "report/html/view.h"

#include "report/trust.h"

static const struct view_limits PAGE_LIMITS = {
    .entries = 21000, .arcs = 60000, .boxes = 14000, .source_rows = 40000};
static const struct view_limits LEAST_LIMITS = {.entries = 20, .arcs = 40, .boxes = 60, .source_rows = 0};

struct view_limits view_limits_share(double share)
{
    return (struct view_limits){
        .entries = MAX(LEAST_LIMITS.entries, share * PAGE_LIMITS.entries),
        .arcs = MAX(LEAST_LIMITS.arcs, share * PAGE_LIMITS.arcs),
        .boxes = MAX(LEAST_LIMITS.boxes, share * PAGE_LIMITS.boxes),
        .source_rows = MAX(LEAST_LIMITS.source_rows, share * PAGE_LIMITS.source_rows),
    };
}

json_t *json_of_columns(const struct columns *columns)
{
    json_t *array = json_array();

    for (int i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        g_autofree char *title = g_strconcat(column->what, *column->what ? " " : "", column->unit, NULL);

        json_array_append_new(array, json_pack("[os]", json_printable(title), column->explanation));
    }
    return array;
}

json_t *json_add_cells(json_t *array, const struct cells *cells, int count)
{
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_string(cells->at[i].text));
    return array;
}

static void rank(GArray *ranked, bool *seen, uint32_t index, uint32_t limit)
{
    if (!seen[index] && ranked->len < limit)
        g_array_append_val(ranked, index);
    seen[index] = true;
}

/* By turns the next by self cost and the next by total cost. */
static GArray *rank_entries(const struct callgraph *graph, uint32_t limit)
{
    GArray *ranked = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *seen = g_new0(bool, graph->entry_count + 1UL);

    for (uint32_t i = 0; i < graph->entry_count && ranked->len < limit; i++) {
        if (i < graph->flat_count)
            rank(ranked, seen, graph->flat[i], limit);
        rank(ranked, seen, i + 1, limit);
    }
    return ranked;
}

static void add_trust(json_t *view, const struct callgraph *graph)
{
    g_autoptr(GPtrArray) lines = trust_lines(graph);
    g_autoptr(GPtrArray) warnings = trust_warnings(graph);

    for (guint i = 0; i < lines->len; i++)
        json_add_line(json_object_get(view, i < lines->len - warnings->len ? "trust" : "warnings"), "%s",
                      (char *)lines->pdata[i]);
}

json_t *view_to_json(const struct view_input *input)
{
    const struct callgraph *graph = input->shown->graph;
    struct units units = units_of(profile_metric(graph->profile, graph->metric));
    g_autoptr(GArray) ranked = rank_entries(graph, input->limits.entries);
    json_t *view =
        json_pack("{s:s, s:s, s:[], s:[], s:[]}", "total", figure_amount(&units, graph->total).text, "unit",
                  units.amount, "trust", "warnings", "omissions");

    add_trust(view, graph);
    view_add_entries(view, input, ranked);
    view_add_flames(view, input);
    view_add_sources(view, input, ranked);
    return view;
}
