/* The text that `perf script` prints. Each event is a metric, and "samples" counts every sample as 1. */
#pragma once

#include "profiler/formats/format.h"

extern const struct format perf_script_format;
