#pragma once

#include "cli/command.h"

extern const struct command graph_command;
