/* From a recording to a profile. */
#pragma once

#include "collector/binaries.h"
#include "collector/outside/sampler.h"
#include "collector/recording_file.h"

const char *assemble_time_metric(const struct recording_settings *settings);

/*
 * Adds all that the agents recorded, with warnings of what they lost. The time metric's kernel total is what
 * the threads' own clocks had shown. `outside`, unless NULL, has stopped, and its samples are added too.
 */
void assemble_profile(const struct recording *recording, struct binaries *binaries, struct sampler *outside,
                      struct profile *profile);
