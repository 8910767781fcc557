/* One metric in one scope, as the data that the page shows. */
#pragma once

#include "report/html/document.h"
#include "report/rows.h"
#include "report/source/listing.h"

/* How much of a profile goes into one view. */
struct view_limits {
    uint32_t entries, arcs, boxes, source_rows;
};

/* A part of what keeps a page under 10 MB. */
struct view_limits view_limits_share(double share);

struct view_input {
    struct document *document;
    const struct keyed_graph *shown;
    struct view_limits limits;
    const struct line_costs *line_costs;
    struct source_files *files;
};

json_t *view_to_json(const struct view_input *input);

/* The parts of a view. Each sets its members of `view`, and adds to its "omissions". */

/* `ranked` has the entries that the view keeps, the most worth seeing first. */
void view_add_entries(json_t *view, const struct view_input *input, const GArray *ranked);
void view_add_sources(json_t *view, const struct view_input *input, const GArray *ranked);
void view_add_flames(json_t *view, const struct view_input *input);

json_t *json_of_columns(const struct columns *columns);

/* Appends the first `count` cells, and returns the array. */
json_t *json_add_cells(json_t *array, const struct cells *cells, int count);
