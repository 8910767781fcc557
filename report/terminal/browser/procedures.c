/* A table of procedures, which the flat profile and an entry both are. */
#include "report/terminal/browser/state.h"

enum { RELATIVE_INDENT = 4 };

struct row *procedures_row(const struct browser *browser, int position)
{
    return &g_array_index(browser->table.rows, struct row, position);
}

void procedures_set(struct browser *browser, GArray *rows, struct columns columns)
{
    table_reset(browser, rows, columns);
    for (guint position = 0; position < rows->len; position++) {
        struct cells cells = row_cells(browser->graph, procedures_row(browser, position));

        table_widen(&browser->table, &cells);
    }
}

static void draw_row(const struct browser *browser, int position, struct table_line line)
{
    const struct callgraph *graph = browser->graph;
    const struct row *row = procedures_row(browser, position);
    struct cells cells = row_cells(graph, row);
    enum style style = line.selected ? STYLE_SELECTED
                       : row->kind == ROW_OWN
                           ? STYLE_BOLD
                           : frame_heat_style(row_heat(graph, row, browser_subject(browser)));
    int indent = row->kind == ROW_FLAT || row->kind == ROW_OWN ? 0 : RELATIVE_INDENT;

    screen_line(line.row, style, "");
    int column = screen_text(line.row, line.text_column + indent - browser->sideways, style,
                             graph->entries[row->entry].short_name);
    screen_text(line.row, column + 1, line.selected ? style : STYLE_FAINT,
                figure_mark(graph, row->entry).text);
    table_draw_cells(line, style, &cells);
}

void procedures_draw(struct browser *browser, struct area area)
{
    table_draw(browser, area, "name", draw_row);
}
