#include "ask.h"

static int run(const struct cli_args *cli)
{
    return ask_and_print(cli, json_pack("{ss so}", "op", "trigger", "name", json_text(cli->args[0])), NULL);
}

const struct command command_trigger = {
    .name = "trigger",
    .usage = "NAME",
    .summary = "Run periodic work now",
    .details = "Returns when that run has ended, and exits 0 if it has succeeded. Runs never overlap, so one "
               "that is under way ends first. A schedule keeps its times; with 'every', the next period is "
               "counted from this run.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .flags = ask_timeout_flags,
    .min_args = 1,
    .max_args = 1,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
