/* Finding a procedure by name. Only the flat profile lists them all, so a search leads there. */
#include "profiler/names.h"
#include "report/terminal/browser/state.h"
#include "report/terminal/prompt.h"

#include <string.h>

/* Names are full of what a regular expression would take for operators, so plain text matches too. */
static bool matches(const char *search, const GRegex *pattern, const char *name)
{
    return strcasestr(name, search) || (pattern && name_matches(pattern, name));
}

/* Tries every row, from `skip` steps past the cursor, and round the ends. */
static void find(struct browser *browser, int direction, int skip)
{
    if (!browser->search) {
        browser_say(browser, "Nothing to search for yet; press / first.");
        return;
    }
    g_autoptr(GRegex) pattern = g_regex_new(browser->search, G_REGEX_CASELESS, 0, NULL);
    if (browser->place.page != &flat_page)
        browser_open(browser, &flat_page, browser_subject(browser));
    struct list *list = &browser->place.list;

    for (int step = skip; step < list->count + skip; step++) {
        int position = (list->selected + list->count + direction * step) % list->count;

        if (matches(browser->search, pattern,
                    browser->graph->entries[procedures_row(browser, position)->entry].name)) {
            list_centre(list, position);
            return;
        }
    }
    browser_say(browser, "No procedure matches %s", browser->search);
}

static void ask(void *state)
{
    struct browser *browser = state;
    g_autofree char *typed = prompt_read("/");

    if (!typed)
        return;
    bool repeats = !*typed;
    if (!repeats) {
        g_free(browser->search);
        browser->search = g_steal_pointer(&typed);
    }
    find(browser, 1, repeats);
}

static void find_next(void *state)
{
    find(state, 1, 1);
}

static void find_previous(void *state)
{
    find(state, -1, 1);
}

const struct binding search_bindings[] = {
    {{'/'}, "/", "search for a procedure, by text or regular expression", ask},
    {{'n'}, "n", "find the next match", find_next},
    {{'N'}, "N", "find the previous match", find_previous},
    {{0}, NULL, NULL, NULL},
};
