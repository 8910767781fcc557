#include "collector/plan_cache.h"

#include "profiler/cache.h"

#include <inttypes.h>

static const char CACHE_KIND[] = "plan";

static char *key_of(struct binary *binary, const struct plan_request *request)
{
    g_autofree char *fingerprint = binary_fingerprint(binary);
    GString *key = g_string_new(fingerprint);
    g_string_append_printf(key, " count=%d", request->count_calls);
    for (size_t i = 0; i < request->hook_count; i++)
        g_string_append_printf(key, " %" PRIx64 "=%" PRIx32, request->hooks[i].elf_addr,
                               request->hooks[i].role);
    return g_string_free(key, false);
}

GBytes *plan_cache_plan(struct binary *binary, const struct plan_request *request)
{
    /* What a tracer will ask for cannot be put in a key. */
    g_autofree char *key = request->probe_word ? NULL : key_of(binary, request);
    GBytes *kept = key ? cache_load(CACHE_KIND, key) : NULL;
    if (kept)
        return kept;
    struct plan *plan = planner_plan(binary, request);
    if (key)
        cache_store(CACHE_KIND, key, plan, plan->size);
    return g_bytes_new_take(plan, plan->size);
}
