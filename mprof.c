/* The table of commands. */
#include "cli/dispatch.h"
#include "collector/events_command.h"
#include "collector/run_command.h"
#include "collector/save.h"
#include "collector/trace/command.h"
#include "profiler/formats/load.h"
#include "report/annotate/annotate.h"
#include "report/diff/comparison.h"
#include "report/graphviz/command.h"
#include "report/merge_command.h"
#include "report/report.h"
#include "report/terminal/view_command.h"
#include "report/trace/replay.h"

/* In the order that --help lists them. */
static const struct command *const commands[] = {
    &run_command,      &report_command, &merge_command, &diff_command,
    &annotate_command, &graph_command,  &trace_command, &replay_command,
    &view_command,     &events_command, NULL,
};

int main(int argc, char **argv)
{
    profile_load_set_recovery(save_recover);
    return dispatch(commands, argc, argv);
}
