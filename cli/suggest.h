/* Finding what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

struct suggestion {
    const char *typed;
    const char *best; /* NULL until a candidate is near enough */
    size_t distance;
};

/* Makes `candidate`, which is not copied, the best if it is near and nearer than those before it. */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
