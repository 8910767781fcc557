/* --help and --version, on standard output. */
#pragma once

#include "cli/command.h"

void help_print_overview(const struct command *const *commands);
void help_print_command(const struct command *command);
void help_print_version(void);
