#include "profiler/trace/strands.h"

static void strand_free(void *data)
{
    struct strand *strand = data;

    g_free(strand->frames);
    g_free(strand);
}

void strands_clear(struct strands *strands)
{
    g_clear_pointer(&strands->by_key, g_hash_table_unref);
    g_clear_pointer(&strands->running, g_array_unref);
}

/* g_int64_hash would give every thread's first strand the same value. */
static guint hash_key(const void *key)
{
    return row_key_hash((struct row_key){{*(const uint64_t *)key}});
}

struct strand *strands_find(struct strands *strands, uint32_t thread, uint32_t number)
{
    uint64_t key = row_key_pair(thread, number);

    if (!strands->by_key) {
        strands->by_key = g_hash_table_new_full(hash_key, g_int64_equal, NULL, strand_free);
        strands->running = g_array_new(false, true, sizeof(uint32_t));
    }
    struct strand *strand = g_hash_table_lookup(strands->by_key, &key);
    if (!strand) {
        strand = g_new0(struct strand, 1);
        strand->key = key;
        g_hash_table_insert(strands->by_key, &strand->key, strand);
    }
    return strand;
}

struct strand *strands_enter(struct strands *strands, uint32_t thread, uint32_t number)
{
    struct strand *strand = strands_find(strands, thread, number);

    if (number != RUNTIME_STRAND) {
        if (thread >= strands->running->len)
            g_array_set_size(strands->running, thread + 1);
        g_array_index(strands->running, uint32_t, thread) = number;
    }
    return strand;
}

uint32_t strands_running(const struct strands *strands, uint32_t thread)
{
    bool known = strands->running && thread < strands->running->len;

    return MAX(FIRST_MACHINE_STRAND, known ? g_array_index(strands->running, uint32_t, thread) : 0);
}

static int compare_openings(const void *a, const void *b)
{
    const struct trace_frame *left = a, *right = b;

    if (left->start_ns != right->start_ns)
        return left->start_ns < right->start_ns ? -1 : 1;
    return (left->depth > right->depth) - (left->depth < right->depth);
}

GArray *strands_stack(struct strands *strands, uint32_t thread)
{
    const struct strand *machine = strands_find(strands, thread, strands_running(strands, thread));
    const struct strand *runtime = strands_find(strands, thread, RUNTIME_STRAND);
    GArray *stack = g_array_new(false, false, sizeof(struct trace_frame));

    g_array_append_vals(stack, machine->frames, machine->count);
    g_array_append_vals(stack, runtime->frames, runtime->count);
    if (runtime->count)
        g_array_sort(stack, compare_openings);
    return stack;
}

void strand_grow(struct strand *strand)
{
    strand->capacity = MAX(4, 2 * strand->capacity);
    strand->frames = g_renew(struct trace_frame, strand->frames, strand->capacity);
}
