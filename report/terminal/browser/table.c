/* Drawing rows of the call graph in columns. */
#include "report/terminal/browser/state.h"

enum { HEAD_ROWS = 2, GAP = 2, ROOM_FOR_NAMES = 40, RELATIVE_INDENT = 4 };

void table_set(struct browser *browser, GArray *rows, struct columns columns)
{
    struct table *table = &browser->table;

    g_clear_pointer(&table->rows, g_array_unref);
    *table = (struct table){.rows = rows, .columns = columns};
    browser->place.list.count = (int)rows->len;
    for (int i = 0; i < columns.count; i++)
        table->widths[i] = MAX(screen_width(columns.at[i].what), screen_width(columns.at[i].unit));
    for (guint position = 0; position < rows->len; position++) {
        struct cells cells = row_cells(browser->graph, table_row(browser, position));

        for (int i = 0; i < columns.count; i++)
            table->widths[i] = MAX(table->widths[i], cells.at[i].length);
    }
}

/* On a narrow screen the flat profile gives up the columns that follow from others. Their width becomes 0. */
static void fit_columns(const struct browser *browser, int *widths)
{
    static const enum flat_column dispensable[] = {FLAT_CUMULATIVE, FLAT_TOTAL_PER_CALL, FLAT_SELF_PER_CALL};
    int room = screen_columns();

    for (int i = 0; i < browser->table.columns.count; i++) {
        widths[i] = browser->table.widths[i] + GAP;
        room -= widths[i];
    }
    if (browser->place.page != &flat_page)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(dispensable) && room < ROOM_FOR_NAMES; i++) {
        room += widths[dispensable[i]];
        widths[dispensable[i]] = 0;
    }
}

static int draw_cell(int line, int column, int width, enum style style, const char *text)
{
    if (width == 0)
        return column;
    return screen_printf(line, column, style, "%*s%s", width - screen_width(text), "", text);
}

static void draw_heads(const struct columns *columns, const int *widths, int line)
{
    int column = 0;

    for (int i = 0; i < columns->count; i++) {
        draw_cell(line, column, widths[i], STYLE_BOLD, columns->at[i].what);
        column = draw_cell(line + 1, column, widths[i], STYLE_BOLD, columns->at[i].unit);
    }
    screen_text(line + 1, column + GAP, STYLE_BOLD, "name");
}

static void draw_row(const struct browser *browser, const int *widths, int position, int line)
{
    const struct callgraph *graph = browser->graph;
    const struct row *row = table_row(browser, position);
    bool selected = position == browser->place.list.selected;
    bool relative = row->kind != ROW_FLAT && row->kind != ROW_OWN;
    struct cells cells = row_cells(graph, row);
    enum style style = selected ? STYLE_SELECTED
                       : row->kind == ROW_OWN
                           ? STYLE_BOLD
                           : frame_heat_style(row_heat(graph, row, browser_subject(browser)));
    int column = GAP + (relative ? RELATIVE_INDENT : 0) - browser->sideways;

    for (int i = 0; i < MOST_COLUMNS; i++)
        column += widths[i];
    screen_line(line, style, "");
    column = screen_text(line, column, style, graph->entries[row->entry].short_name);
    screen_text(line, column + 1, selected ? style : STYLE_FAINT, figure_mark(graph, row->entry).text);
    /* The figures come last, to cover the start of a name that is scrolled. */
    column = 0;
    for (int i = 0; i < MOST_COLUMNS; i++)
        column = draw_cell(line, column, widths[i], style, cells.at[i].text);
    screen_printf(line, column, style, "%*s", GAP, "");
    screen_text(line, 0, style, selected ? ">" : "");
}

void table_draw(struct browser *browser, struct area area)
{
    struct list *list = &browser->place.list;
    int widths[MOST_COLUMNS] = {0};
    int head_rows = area.height > HEAD_ROWS ? HEAD_ROWS : 0;
    int shown = list_show(list, area.height - head_rows);

    fit_columns(browser, widths);
    if (head_rows)
        draw_heads(&browser->table.columns, widths, area.top);
    for (int i = 0; i < shown; i++)
        draw_row(browser, widths, list->top + i, area.top + head_rows + i);
}
