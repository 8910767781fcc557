// Each workload runs for about a second. Its first argument, which may be a fraction, multiplies the work.
#pragma once

#include <stdlib.h>

static inline int scaled(int count, int argc, char **argv)
{
    return (int)(count * (argc > 1 ? strtod(argv[1], NULL) : 1));
}
