#include "profiler/formats/folded.h"

#include "profiler/formats/reading.h"

static bool is_comment(struct span line)
{
    return span_is_empty(line) || span_equals(line, "#") || span_take(&line, "# ") || span_take(&line, "// ");
}

/* Takes the count off the end of a line, leaving its stack. */
static bool drop_count(struct span *line, double *count)
{
    struct span stack = *line;

    if (!span_to_amount(span_drop_word(&stack), count))
        return false;
    *line = span_trim(stack);
    return true;
}

static bool recognise(struct span head)
{
    size_t stacks = 0, deep_stacks = 0, others = 0;
    struct span line;
    double count;

    if (!span_is_text(head))
        return false;
    while (span_take_line(&head, &line)) {
        if (is_comment(line))
            continue;
        if (drop_count(&line, &count)) {
            stacks++;
            deep_stacks += memchr(line.at, ';', span_length(line)) != NULL;
        } else {
            others++;
        }
    }
    return deep_stacks > 0 ? stacks >= others / 2 : stacks > 0 && others == 0;
}

static bool read_folded(struct input *input, struct profile *profile, GError **error)
{
    g_autoptr(FrameNames) names = frame_names_new(profile);
    struct sample sample = {
        .metric =
            profile_add_metric(profile, (struct metric){.name = "samples", .unit = "samples", .scale = 1}),
    };
    struct span line, name;

    while (input_line(input, &line)) {
        if (is_comment(line))
            continue;
        if (!drop_count(&line, &sample.value)) {
            input_skip_line(input);
            continue;
        }
        sample.stack = EMPTY_STACK;
        while (span_take_field(&line, ';', &name)) {
            name = span_trim(name);
            if (!span_is_empty(name))
                sample.stack =
                    profile_add_stack(profile, sample.stack, frame_names_find(names, name, NO_MODULE));
        }
        profile_add_sample(profile, sample);
        if (!reading_within_limits(input, profile, error))
            return false;
    }
    return true;
}

const struct format folded_format = {"folded stacks", recognise, read_folded};
