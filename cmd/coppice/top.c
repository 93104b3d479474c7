#include <unistd.h>

#include "companion.h"
#include "locate.h"

static int run(const struct cli_args *cli)
{
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    int code = state_folder ? locate_running(state_folder, NULL) : EXIT_NO_STACK;
    if (code)
        return code;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(EXIT_USAGE, "top needs a terminal; 'coppice status' prints the tree once");
    return exec_companion("coppice-top", state_folder, NULL);
}

const struct command command_top = {
    .name = "top",
    .summary = "Watch and steer the stack in the terminal",
    .details =
        "Shows the live tree with each service's state, uptime, restarts, CPU and memory, and the log of the "
        "chosen one. Before a stop or a restart it shows what else that would change, and asks.\n\n"
        "The keys are on the screen, and ? lists them all. Quitting leaves the stack running.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK,
    .run = run,
};
