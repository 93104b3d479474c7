#include "ask.h"
#include "base/quantity.h"

static int run(const struct cli_args *cli)
{
    const char *signal = cli->args[1];
    if (!signal_parse(signal))
        return fail(EXIT_USAGE, "there is no signal '%s'; try HUP, USR1 or KILL", signal);
    return ask_and_print(
        cli, json_pack("{ss so ss}", "op", "signal", "name", json_text(cli->args[0]), "signal", signal),
        NULL);
}

const struct command command_signal = {
    .name = "signal",
    .usage = "NAME SIGNAL",
    .summary = "Send a signal to a service",
    .details =
        "It goes to the main process; where that is a shell running a script, to its process group. The name "
        "of a group or a replicated service means each member. If a service dies of it, that is an exit like "
        "any other.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .min_args = 2,
    .max_args = 2,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
