#pragma once

#include "cli/command.h"

extern const struct command events_command;
