#include "profiler/formats/span.h"

bool span_equals(struct span span, const char *text)
{
    return span_take(&span, text) && span_is_empty(span);
}

struct span span_trim(struct span span)
{
    while (span.at < span.end && g_ascii_isspace(*span.at))
        span.at++;
    while (span.at < span.end && g_ascii_isspace(span.end[-1]))
        span.end--;
    return span;
}

bool span_take(struct span *span, const char *prefix)
{
    size_t length = strlen(prefix);

    if (span_length(*span) < length || memcmp(span->at, prefix, length) != 0)
        return false;
    span->at += length;
    return true;
}

bool span_drop(struct span *span, const char *suffix)
{
    size_t length = strlen(suffix);

    if (span_length(*span) < length || memcmp(span->end - length, suffix, length) != 0)
        return false;
    span->end -= length;
    return true;
}

bool span_take_until(struct span *span, const char *separator, struct span *before)
{
    const char *found = memmem(span->at, span_length(*span), separator, strlen(separator));

    if (!found)
        return false;
    *before = (struct span){span->at, found};
    span->at = found + strlen(separator);
    return true;
}

struct span span_take_word(struct span *span)
{
    while (span->at < span->end && g_ascii_isspace(*span->at))
        span->at++;

    const char *start = span->at;
    while (span->at < span->end && !g_ascii_isspace(*span->at))
        span->at++;
    return (struct span){start, span->at};
}

bool span_take_number(struct span *span, int64_t *number)
{
    const char *at = span->at;
    int64_t value = 0;

    for (; at < span->end && g_ascii_isdigit(*at); at++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, *at - '0', &value))
            return false;
    if (at == span->at)
        return false;
    span->at = at;
    *number = value;
    return true;
}

bool span_drop_number(struct span *span, const char *mark, int64_t *number)
{
    struct span rest = *span;

    while (rest.at < rest.end && g_ascii_isdigit(rest.end[-1]))
        rest.end--;

    struct span digits = {rest.end, span->end};
    if (!span_drop(&rest, mark) || !span_take_number(&digits, number))
        return false;
    *span = rest;
    return true;
}
