/* Browsing a profile in the terminal. */
#pragma once

#include "profiler/error.h"
#include "profiler/profile.h"

/* Runs until the user quits. */
bool browse_profile(const struct profile *profile, metric_id metric, GError **error);
