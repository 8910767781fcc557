/* Writing a finished profile, and recovering the profile of a run whose mprof was killed. */
#pragma once

#include "profiler/profile.h"

/* Whole or not at all. With `keep_old`, a file that was there becomes PATH.old. */
bool save_profile(const struct profile *profile, const char *path, bool keep_old, GError **error);

/* If an abandoned recording was meant for this path, writes it there and says so on standard error. */
void save_recover(const char *path);

/* Removes the abandoned recordings that a new profile at this path supersedes, and any long forgotten. */
void save_discard_recordings(const char *path);
