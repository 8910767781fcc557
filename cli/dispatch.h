/* From the command line to one command, and from its outcome to an error line and an exit status. */
#pragma once

#include "cli/command.h"

/* `commands` ends with NULL. Options with no command before them, or no words at all, go to "report". */
int dispatch(const struct command *const *commands, int argc, char **argv);
