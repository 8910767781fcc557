/* What mprof says to its user, under the name that it was run by: it can be installed under another. */
#pragma once

#include "cli/command.h"

/* Until this is called, names are left as they are. `commands` ends with NULL, and must last. */
void message_start(const struct command *const *commands);

const char *message_program(void);

/* A copy in which each command to type, such as "mprof report", has the program's name. */
char *message_renamed(const char *text);

/* One printable line on standard error, after the program's name. */
void message(const char *format, ...) G_GNUC_PRINTF(1, 2);
