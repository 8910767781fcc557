#pragma once

#include "cli/command.h"

extern const struct command replay_command;

/* The traces that are meant when none is named: mprof.trace, or else each rank's. Never empty. */
GPtrArray *replay_default_paths(void);
