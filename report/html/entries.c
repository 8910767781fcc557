/* A view's flat profile and call graph. An arc is kept once, for the entries at both of its ends. */
#include "profiler/ordering.h"
#include "report/html/view.h"

struct tables {
    const struct view_input *input;
    const struct callgraph *graph;
    struct columns flat_columns, entry_columns;
    bool *kept;           /* by entry */
    GHashTable *heaviest; /* the arcs that there is room for */
    GHashTable *place_of; /* the arcs that are in `arcs` so far, with their places plus one */
    json_t *entries, *arcs;
};

static int heavier_first(const void *first, const void *second)
{
    const struct graph_arc *a = *(struct graph_arc *const *)first, *b = *(struct graph_arc *const *)second;

    LARGER_FIRST(a->self + a->descendants, b->self + b->descendants);
    LARGER_FIRST(a->calls, b->calls);
    return 0;
}

/* Each entry keeps its heaviest parent and child, so that the graph can be walked from anywhere. */
static void choose_arcs(struct tables *tables, const GArray *ranked)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();

    for (guint i = 0; i < ranked->len; i++) {
        const struct graph_entry *entry = &tables->graph->entries[g_array_index(ranked, uint32_t, i)];

        for (uint32_t j = 0; j < entry->parent_count + entry->child_count; j++) {
            const void *arc =
                j < entry->parent_count ? entry->parents[j] : entry->children[j - entry->parent_count];

            if (j == 0 || j == entry->parent_count)
                g_hash_table_add(tables->heaviest, (void *)arc);
            else
                g_ptr_array_add(others, (void *)arc);
        }
        if (entry->recursion)
            g_hash_table_add(tables->heaviest, (void *)entry->recursion);
    }
    g_ptr_array_sort(others, heavier_first);
    for (guint i = 0; i < others->len && g_hash_table_size(tables->heaviest) < tables->input->limits.arcs;
         i++)
        g_hash_table_add(tables->heaviest, others->pdata[i]);
}

static json_int_t procedure_number(const struct tables *tables, uint32_t index)
{
    return document_procedure(tables->input->document, tables->input->shown, index);
}

static json_t *json_of_cells(const struct tables *tables, const struct row *row, json_t *array)
{
    struct cells cells = row_cells(tables->graph, row);

    return json_add_cells(array, &cells,
                          (row->kind == ROW_FLAT ? tables->flat_columns : tables->entry_columns).count);
}

/* A cycle's member is shown as if it were a child. */
static size_t add_arc(struct tables *tables, const struct row *row, uint32_t owner)
{
    uint32_t caller = row->arc ? row->arc->caller : owner, callee = row->arc ? row->arc->callee : row->entry;
    json_int_t caller_number = procedure_number(tables, caller),
               callee_number = procedure_number(tables, callee);
    json_t *arc =
        json_pack("[IIoo]", caller_number, callee_number, json_heat(row_heat(tables->graph, row, callee)),
                  json_heat(row_heat(tables->graph, row, caller)));

    json_array_append_new(tables->arcs, json_of_cells(tables, row, arc));
    if (row->arc)
        g_hash_table_insert(tables->place_of, (void *)row->arc,
                            GSIZE_TO_POINTER(json_array_size(tables->arcs)));
    return json_array_size(tables->arcs) - 1;
}

/* Returns how many were left out. */
static uint32_t add_relatives(struct tables *tables, const GArray *rows, uint32_t owner, json_t *parents,
                              json_t *children)
{
    uint32_t omitted = 0;

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);
        size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(tables->place_of, row->arc));

        if (row->kind == ROW_OWN)
            continue;
        if (row->arc ? g_hash_table_contains(tables->heaviest, row->arc) : tables->kept[row->entry])
            json_array_append_new(row->kind == ROW_PARENT ? parents : children,
                                  json_integer(known ? known - 1 : add_arc(tables, row, owner)));
        else
            omitted++;
    }
    return omitted;
}

/* `flat` is NULL for a cycle as a whole. */
static void add_entry(struct tables *tables, uint32_t index, const struct row *flat)
{
    const struct callgraph *graph = tables->graph;
    g_autoptr(GArray) rows = entry_rows(graph, index);
    json_int_t number = procedure_number(tables, index);
    json_t *parents = json_array(), *children = json_array();
    uint32_t omitted = add_relatives(tables, rows, index, parents, children);

    json_array_append_new(
        tables->entries,
        json_pack("[Isoooooi]", number, figure_mark(graph, index).text,
                  json_heat(flat ? row_heat(graph, flat, index) : 0),
                  flat ? json_of_cells(tables, flat, json_array()) : json_null(),
                  json_of_cells(tables, &(struct row){.kind = ROW_OWN, .entry = index}, json_array()),
                  parents, children, (int)omitted));
}

static void note_omissions(const struct tables *tables, json_t *omissions)
{
    const struct callgraph *graph = tables->graph;
    uint32_t procedures = 0, arcs = 0;
    double self = 0;

    for (uint32_t i = 0; i < graph->flat_count; i++) {
        procedures += !tables->kept[graph->flat[i]];
        self += tables->kept[graph->flat[i]] ? 0 : graph->entries[graph->flat[i]].self;
    }
    for (uint32_t i = 0; i < graph->arc_count; i++)
        arcs += !g_hash_table_contains(tables->heaviest, &graph->arcs[i]);
    if (procedures > 0)
        json_add_line(omissions, "%u of %u procedures, with %s%% of the total", procedures, graph->flat_count,
                      figure_share(self, graph->total).text);
    if (arcs > 0)
        json_add_line(omissions, "%u of %u arcs", arcs, graph->arc_count);
}

void view_add_entries(json_t *view, const struct view_input *input, const GArray *ranked)
{
    const struct callgraph *graph = input->shown->graph;
    g_autoptr(GArray) flat = flat_rows(graph);
    g_autofree bool *kept = g_new0(bool, graph->entry_count + 1UL);
    g_autoptr(GHashTable) heaviest = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) place_of = g_hash_table_new(NULL, NULL);
    struct tables tables = {input,    graph,    flat_columns(graph), entry_columns(graph), kept,
                            heaviest, place_of, json_array(),        json_array()};

    for (guint i = 0; i < ranked->len; i++)
        kept[g_array_index(ranked, uint32_t, i)] = true;
    choose_arcs(&tables, ranked);
    for (guint i = 0; i < flat->len; i++) {
        const struct row *row = &g_array_index(flat, struct row, i);

        if (kept[row->entry])
            add_entry(&tables, row->entry, row);
    }
    for (uint32_t cycle = 1; cycle <= graph->cycle_count; cycle++)
        if (kept[graph->cycles[cycle]])
            add_entry(&tables, graph->cycles[cycle], NULL);
    note_omissions(&tables, json_object_get(view, "omissions"));
    json_object_set_new(view, "flatColumns", json_of_columns(&tables.flat_columns));
    json_object_set_new(view, "entryColumns", json_of_columns(&tables.entry_columns));
    json_object_set_new(view, "entries", tables.entries);
    json_object_set_new(view, "arcs", tables.arcs);
}
