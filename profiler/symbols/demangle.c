#include "profiler/symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(symbol, "_R"))
        return g_strdup(symbol);
    size_t length = strcspn(symbol, "@");
    g_autofree char *mangled = g_strndup(symbol, length);
    g_autofree char *name = cplus_demangle(mangled, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    return name ? g_strconcat(name, symbol + length, NULL) : g_strdup(symbol);
}
