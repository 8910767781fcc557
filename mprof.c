/* The table of commands. */
#include "cli/dispatch.h"

/* In the order that --help lists them. */
static const struct command *const commands[] = {
    NULL,
};

int main(int argc, char **argv)
{
    return dispatch(commands, argc, argv);
}
