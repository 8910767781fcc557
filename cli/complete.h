/* What the shells' completion scripts ask of mprof, answered from the tables of commands and options. */
#pragma once

#include "cli/command.h"

/*
 * `words` follow the program's name, and end with the one being typed and then NULL. Prints what that may
 * be: "files", "folders", "programs", "processes", or "words" and then a line for each, with a tab before
 * any description. In --option=value, these stand for the value. The shell picks those that match.
 */
void complete_print(const struct command *const *commands, const struct command *default_command,
                    char *const *words);
