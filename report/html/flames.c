/* A view's two flame graphs. */
#include "report/html/view.h"

#include <math.h>

static json_t *json_of_box(const struct view_input *input, const struct flame_box *box, double whole)
{
    const struct callgraph *graph = input->shown->graph;
    struct units units = graph_units(graph);
    json_int_t procedure = box->entry ? document_procedure(input->document, input->shown, box->entry) : 0;

    return json_pack("[iIfss]", (int)box->depth, procedure, part_of(box->cost, whole),
                     figure_amount(&units, box->cost).text, figure_share(box->cost, graph->total).text);
}

/* What was pruned has no counterpart. */
static double box_change(const struct view_input *input, const struct flame_box *box)
{
    return box->entry || box->depth == 0 ? baseline_change(input->baseline, box->cost, box->baseline) : NAN;
}

static void add_changes(json_t *array, const struct view_input *input, const struct flame_box *boxes,
                        guint count)
{
    double largest = 0;

    for (guint i = 0; i < count; i++)
        largest = fmax(largest, fabs(box_change(input, &boxes[i])));
    for (guint i = 0; i < count; i++) {
        double change = box_change(input, &boxes[i]);

        json_array_append_new(json_array_get(array, i), json_heat(signed_part_of(change, largest)));
        json_array_append_new(json_array_get(array, i), json_string(view_change(input, change).text));
    }
}

/* Returns whether anything was pruned. */
static bool add_flame(json_t *view, const char *key, const struct view_input *input, bool inverted)
{
    g_autoptr(GArray) boxes = flame_build(input->shown, input->baseline ? input->baseline->keyed : NULL,
                                          inverted, input->limits.boxes);
    const struct flame_box *root = &g_array_index(boxes, struct flame_box, 0);
    json_t *array = json_array();
    bool pruned = false;

    for (const struct flame_box *box = root; box < root + boxes->len; box++) {
        json_array_append_new(array, json_of_box(input, box, root->cost));
        pruned |= box != root && !box->entry;
    }
    if (input->baseline)
        add_changes(array, input, root, boxes->len);
    json_object_set_new(view, key, array);
    return pruned;
}

static bool has_recursion(const struct callgraph *graph)
{
    for (uint32_t index = 1; index <= graph->entry_count; index++)
        if (graph->entries[index].recursion)
            return true;
    return graph->cycle_count > 0;
}

static const char *flame_note(const struct callgraph *graph)
{
    const struct profile *profile = graph->profile;

    if (profile_metric(profile, graph->metric)->attribution != ATTRIBUTION_MEASURED)
        return "The input has no stacks, so paths are estimated by sharing out the cost of each arc.";
    for (guint i = 0; i < profile->samples->len; i++)
        if (profile_sample(profile, i)->metric == graph->metric && profile_sample(profile, i)->value < 0)
            return "Negative amounts are not drawn.";
    if (g_str_has_prefix(profile->producer, "mprof ") && has_recursion(graph))
        return "Recursion is folded, so paths through it are shortened.";
    return "";
}

void view_add_flames(json_t *view, const struct view_input *input)
{
    bool pruned = add_flame(view, "flame", input, false);

    pruned |= add_flame(view, "inverted", input, true);
    json_object_set_new(view, "flameNote", json_string(flame_note(input->shown->graph)));
    if (pruned)
        json_add_line(json_object_get(view, "omissions"),
                      "the smallest or deepest call paths (the grey boxes)");
}
