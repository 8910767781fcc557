/* Naming a ledger's addresses, and copying its figures into a profile. */
#include "collector/outside/ledger.h"

#include "collector/startup_frames.h"
#include "collector/thread_stacks.h"

/* Less than this share is the odd sample in code without unwind data. */
#define NOTABLE_CUT 0.005

struct export
{
    const struct ledger *ledger;
    const struct profile *raw;
    struct profile *profile;
    frame_id *frames; /* by the raw id */
    stack_id *stacks;
    bool *is_cut; /* by raw stack */
};

static frame_id frame_named(struct profile *profile, const char *name, const char *module_path)
{
    struct procedure procedure = {.name = name, .symbol = name};

    if (module_path)
        procedure.module = profile_add_module(profile, (struct module){.path = module_path});
    return profile_add_frame(profile, (struct frame){.procedure = profile_add_procedure(profile, procedure)});
}

static frame_id name_place(struct export *export, struct code *code, uint64_t addr)
{
    struct profile *profile = export->profile;

    if (!code->path)
        return jit_names_frame(code->jit_names, profile, addr);
    if (!code->binary || !code_is_unchanged(code)) {
        g_autofree char *name = g_path_get_basename(code->path);

        profile_warn(profile, "",
                     "%s was changed or removed, or cannot be read, so its procedures have no names",
                     code->path);
        return frame_named(profile, name, code->path);
    }

    const struct code_range *range = binary_range_at(code->binary, addr);
    frame_id frame = code->go_table && !(range && range->symbol)
                         ? go_table_frame(code->go_table, profile, addr)
                         : NO_FRAME;

    return frame != NO_FRAME ? frame : binary_frame(code->binary, profile, addr);
}

/* NULL for a frame that stands for no code. */
static struct code *code_of(const struct export *export, const struct frame *raw_frame)
{
    return g_hash_table_lookup(export->ledger->code_of_procedure, GUINT_TO_POINTER(raw_frame->procedure));
}

static frame_id name_frame(struct export *export, frame_id raw_id)
{
    const struct frame *frame = profile_frame(export->raw, raw_id);
    struct code *code = code_of(export, frame);

    if (export->frames[raw_id] == NO_FRAME)
        export->frames[raw_id] =
            code ? name_place(export, code, frame->elf_addr)
                 : frame_named(export->profile, profile_procedure(export->raw, frame->procedure)->name, NULL);
    return export->frames[raw_id];
}

static bool starts_up(const struct export *export, frame_id raw_id)
{
    const struct frame *frame = profile_frame(export->raw, raw_id);
    const struct code *code = code_of(export, frame);

    return code && code->binary && code_is_unchanged(code) &&
           is_startup_frame(code->binary, frame->elf_addr, true);
}

static void stamp_sources(void *code_data, void *unused, void *profile)
{
    const struct code *code = code_data;

    (void)unused;
    if (code->binary && code_is_unchanged(code))
        binary_stamp_sources(code->binary, profile);
}

static bool has_top(const struct profile *profile, stack_id stack, const char *name)
{
    return g_str_equal(profile_procedure(profile, profile_top_procedure(profile, stack))->name, name);
}

static void copy_stacks(struct export *export)
{
    for (stack_id id = 1; id < export->raw->stacks->len; id++) {
        const struct stack *stack = profile_stack(export->raw, id);
        stack_id callers = export->stacks[stack->parent];

        if (callers != EMPTY_STACK || !starts_up(export, stack->frame))
            export->stacks[id] =
                profile_add_stack(export->profile, callers, name_frame(export, stack->frame));
        export->is_cut[id] = export->is_cut[stack->parent] || has_top(export->raw, id, CUT_STACK_NAME);
    }
}

static metric_id add_totals(struct profile *profile, const struct metric *raw)
{
    metric_id id = profile_add_metric(
        profile, (struct metric){.name = raw->name, .unit = raw->unit, .scale = raw->scale});
    struct metric *metric = profile_metric(profile, id);

    metric->sample_count += raw->sample_count;
    metric->kernel_total += raw->kernel_total;
    metric->overhead += raw->overhead;
    if (metric->period == 0)
        metric->period = raw->period;
    return id;
}

static void copy_metric(struct export *export, metric_id raw_id)
{
    const struct metric *raw = profile_metric(export->raw, raw_id);
    struct profile *profile = export->profile;
    metric_id id = add_totals(profile, raw);
    g_autoptr(GArray) runnable = g_array_new(FALSE, FALSE, sizeof(struct sample));
    double total = 0, cut = 0;

    for (guint i = 0; i < export->raw->samples->len; i++) {
        const struct sample *sample = profile_sample(export->raw, i);

        if (sample->metric != raw_id)
            continue;

        struct sample copy = {id, export->stacks[sample->stack], NO_CONTEXT,
                              sample->value * (raw->scale / profile_metric(profile, id)->scale)};

        if (copy.stack == EMPTY_STACK)
            copy.stack = stack_named(profile, "<start-up and exit>");
        if (sample->context != NO_CONTEXT)
            copy.context = profile_add_context(profile, *profile_context(export->raw, sample->context));
        if (has_top(export->raw, sample->stack, RUNNABLE_NAME))
            g_array_append_val(runnable, copy);
        else
            profile_add_sample(profile, copy);
        total += sample->value;
        cut += export->is_cut[sample->stack] ? sample->value : 0;
    }
    runnable_share_out(profile, id, runnable);
    if (cut > NOTABLE_CUT * total)
        profile_warn(
            profile, raw->name,
            "%.1f%% of what was sampled from outside has stacks that are cut short, under " CUT_STACK_NAME
            ": they are deeper than the kernel copies, or lack unwind data",
            100 * cut / total);
}

void ledger_export(struct ledger *ledger, struct profile *profile)
{
    const struct profile *raw = ledger->raw;
    g_autofree frame_id *frames = g_new0(frame_id, raw->frames->len);
    g_autofree stack_id *stacks = g_new0(stack_id, raw->stacks->len);
    g_autofree bool *is_cut = g_new0(bool, raw->stacks->len);
    struct export export = {ledger, raw, profile, frames, stacks, is_cut};

    copy_stacks(&export);
    g_hash_table_foreach(ledger->procedure_of_code, stamp_sources, profile);
    for (guint i = 0; i < raw->warnings->len; i++)
        profile_warn(profile, profile_warning(raw, i)->topic, "%s", profile_warning(raw, i)->text);
    for (metric_id id = 0; id < raw->metrics->len; id++)
        copy_metric(&export, id);
}
