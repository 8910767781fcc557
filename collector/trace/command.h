#pragma once

#include "cli/command.h"

extern const struct command trace_command;
