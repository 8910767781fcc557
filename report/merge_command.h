/* `mprof merge`. */
#pragma once

#include "cli/command.h"

extern const struct command merge_command;
