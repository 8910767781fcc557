#include "cli/help.h"

#include "cli/message.h"

#include <stdio.h>

#define PRODUCT "mprof, the call-graph profiler"

enum { PAGE_WIDTH = 80, COMMAND_COLUMN = 12, OPTION_COLUMN = 28 };

/* Prints `label`, and `text` wrapped in a column beside it. */
static void print_row(const char *label, int column, const char *text)
{
    g_autofree char *renamed = message_renamed(text);
    g_auto(GStrv) words = g_strsplit(renamed, " ", -1);
    int at = printf("  %s ", label);
    bool crowded = at >= column;

    for (char **word = words; *word; word++) {
        if (crowded || (at > column && at + 1 + strlen(*word) > PAGE_WIDTH)) {
            putchar('\n');
            at = 0;
            crowded = false;
        }
        at += printf("%*s%s", MAX(column - at, 1), "", *word);
    }
    putchar('\n');
}

static void print_option(const struct option_spec *option)
{
    g_autoptr(GString) label = g_string_new(NULL);

    if (option->letter)
        g_string_append_printf(label, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        g_string_append_printf(label, "%s--%s", option->letter ? "" : "    ", option->name);
    if (option->value)
        g_string_append_printf(label, "%c%s", option->name ? '=' : ' ', option->value);
    print_row(label->str, OPTION_COLUMN, option->help);
}

void help_print_overview(const struct command *const *commands)
{
    g_autofree char *advice =
        message_renamed("Start with 'mprof run PROGRAM', then 'mprof report --call-graph'.\n"
                        "Options with no command are those of 'mprof report'.\n"
                        "'mprof help COMMAND' lists a command's options; 'man mprof' has the rest.");

    printf(PRODUCT "\n\nusage: %s COMMAND [options] [operands]\n\ncommands:\n", message_program());
    for (; *commands; commands++)
        print_row((*commands)->name, COMMAND_COLUMN, (*commands)->summary);
    printf("\n%s\n", advice);
}

void help_print_command(const struct command *command)
{
    g_autoptr(GPtrArray) options = command_options(command);
    const char *operands = command->operands ? command->operands : "";

    printf("usage: %s %s [options]%s%s\n\n%s\n\noptions:\n", message_program(), command->name,
           *operands ? " " : "", operands, command->summary);
    for (guint i = 0; i < options->len; i++) {
        const struct option_spec *option = options->pdata[i];

        if (option->help)
            print_option(option);
    }
    printf("\n'man %s-%s' has the rest.\n", message_program(), command->name);
}

void help_print_version(void)
{
    puts("mprof " MPROF_VERSION "\n" PRODUCT);
}
