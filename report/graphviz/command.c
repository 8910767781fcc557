/* mprof graph: a profile as Graphviz text or a picture. */
#include "report/graphviz/command.h"

#include "report/graphviz/calls.h"
#include "report/graphviz/render.h"
#include "report/selection.h"

enum { DEFAULT_NODES = 80, FORMAT_BY_SUFFIX = -1 };

struct settings {
    const char *path;
    int format;
    int64_t nodes;
    GRegex *highlight;
};

enum { OPTION_OUTPUT, OPTION_FORMAT, OPTION_HIGHLIGHT, OPTION_NODES };

static const struct option_spec options[] = {
    [OPTION_OUTPUT] = {'o', "output", "FILE", "write to FILE: a picture if it ends in .svg, .png or .pdf"},
    [OPTION_FORMAT] = {0, "format", RENDER_FORMATS, "write this, whatever FILE is called"},
    [OPTION_HIGHLIGHT] = {0, "highlight", "REGEX",
                          "mark the matching procedures, and keep them when pruning"},
    [OPTION_NODES] = {0, "nodes", "N", "draw at most N procedures (default 80; 0 for all)"},
    {0},
};

static bool take(void *data, size_t index, const char *value, GError **error)
{
    struct settings *settings = data;

    switch (index) {
    case OPTION_OUTPUT:
        settings->path = value;
        return true;
    case OPTION_FORMAT:
        return option_choice("--format", value, RENDER_FORMATS, &settings->format, error);
    case OPTION_HIGHLIGHT:
        g_clear_pointer(&settings->highlight, g_regex_unref);
        settings->highlight = option_regex("--highlight", value, error);
        return settings->highlight != NULL;
    default:
        return option_integer("--nodes", value, 0, INT32_MAX, &settings->nodes, error);
    }
}

static void draw_calls(GString *dot, const struct callgraph *graph, const struct settings *settings)
{
    g_auto(Pruned) pruned = prune_graph(graph, settings->nodes, settings->highlight);

    dot_draw_calls(dot, graph, &pruned);
}

static bool write_graph(const struct settings *settings, const struct selection *selection,
                        char *const *paths, size_t count, GError **error)
{
    enum render_format format = settings->format;
    metric_id metric;

    if (settings->format == FORMAT_BY_SUFFIX && !render_format_of(settings->path, &format, error))
        return false;
    if (!render_check(format, settings->path, error))
        return false;
    g_autoptr(Profile) profile = selection_load(selection, paths, count, &metric, error);
    if (!profile)
        return false;
    g_autoptr(Callgraph) graph = callgraph_build(profile, metric);
    g_autoptr(GString) dot = g_string_new(NULL);

    draw_calls(dot, graph, settings);
    return render(dot, format, settings->path, error);
}

static int run(int argc, char **argv, GError **error)
{
    struct settings settings = {.format = FORMAT_BY_SUFFIX, .nodes = DEFAULT_NODES};
    g_auto(Selection) selection = {0};
    int first = command_parse(&graph_command, argc, argv, (void *[]){&settings, &selection}, error);
    bool written = first >= 0 && write_graph(&settings, &selection, argv + first, argc - first, error);

    g_clear_pointer(&settings.highlight, g_regex_unref);
    return written ? 0 : command_failure(&graph_command, *error);
}

static const struct option_group graph_options = {options, take};

const struct command graph_command = {
    .name = "graph",
    .operands = "[FILE...]",
    .summary = "draw the call graph with Graphviz",
    .groups = (const struct option_group *const[]){&graph_options, &selection_options, NULL},
    .run = run,
};
