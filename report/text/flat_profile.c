/* The flat profile: a row for each procedure. */
#include "report/text/page.h"

enum { SHARE, CUMULATIVE, SELF, CALLS, SELF_PER_CALL, TOTAL_PER_CALL, COLUMN_COUNT };

struct row {
    struct figure cells[COLUMN_COUNT];
};

static struct row row_of(const struct page *page, uint32_t index, double *cumulative)
{
    const struct graph_entry *entry = &page->graph->entries[index];
    int64_t calls = graph_entry_calls(entry);

    *cumulative += entry->self;
    return (struct row){{
        [SHARE] = figure_share(entry->self, page->graph->total),
        [CUMULATIVE] = figure_amount(&page->units, *cumulative),
        [SELF] = figure_amount(&page->units, entry->self),
        [CALLS] = figure_count(calls),
        [SELF_PER_CALL] = figure_per_call(&page->units, entry->self, calls),
        [TOTAL_PER_CALL] = figure_per_call(&page->units, entry->self + entry->descendants, calls),
    }};
}

static void write_explanations(const struct page *page)
{
    fprintf(page->out,
            "%%%-11s the procedure's own share of the total.\n"
            "cumulative   the self cost of this row and all above it.\n"
            "self         the cost of the procedure's own code, in %s. The rows are sorted by it.\n"
            "calls        how often it was called, counting recursion. Blank when that is not known.\n"
            "self, total  the cost of an average call in %s, without and with its descendents.\n"
            "name         the procedure and its index, which the alphabetic listing gives in full.\n\n",
            page->units.share, page->units.amount, page->units.per_call);
}

static void write_heads(const struct page *page, const size_t *widths, const char *const *lower)
{
    static const char *const upper[COLUMN_COUNT] = {"% ", "cumulative", "self ", "", "self ", "total "};

    for (int column = 0; column < COLUMN_COUNT; column++)
        column_right(page->line, upper[column], widths[column]);
    g_string_truncate(page->line, page->line->len - 1);
    column_end_line(page->line, page->out);
    for (int column = 0; column < COLUMN_COUNT; column++)
        column_right(page->line, lower[column], widths[column]);
    g_string_append(page->line, " name");
    column_end_line(page->line, page->out);
}

static void fit_rows(const struct page *page, uint32_t count, size_t *widths)
{
    double cumulative = 0;

    for (uint32_t i = 0; i < count; i++) {
        struct row row = row_of(page, page->graph->flat[i], &cumulative);

        widths[SHARE] = MAX(widths[SHARE], row.cells[SHARE].length);
        for (int column = SHARE + 1; column < COLUMN_COUNT; column++)
            column_fit(&widths[column], row.cells[column].text);
    }
}

void page_write_flat_profile(struct page *page)
{
    const struct units *units = &page->units;
    const char *const heads[COLUMN_COUNT] = {units->share, units->amount,   units->amount,
                                             "calls",      units->per_call, units->per_call};
    size_t widths[COLUMN_COUNT] = {5, 11, 9, 9, 9, 9};
    uint32_t count = page_row_count(page, page->graph->flat_count);
    double cumulative = 0;

    for (int column = SHARE + 1; column < COLUMN_COUNT; column++)
        column_fit(&widths[column], heads[column]);
    fit_rows(page, count, widths);

    fputs("flat profile:\n\n", page->out);
    if (!page->layout.brief)
        write_explanations(page);
    write_heads(page, widths, heads);
    for (uint32_t i = 0; i < count; i++) {
        struct row row = row_of(page, page->graph->flat[i], &cumulative);

        for (int column = 0; column < COLUMN_COUNT; column++)
            column_right(page->line, row.cells[column].text, widths[column]);
        g_string_append_c(page->line, ' ');
        page_end_with_label(page, page->graph->flat[i]);
    }
    fputc('\n', page->out);
}
