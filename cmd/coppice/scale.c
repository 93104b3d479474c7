#include <string.h>

#include "ask.h"

static int run(const struct cli_args *cli)
{
    const char *count = cli->args[1];
    if (!*count || count[strspn(count, "0123456789")])
        return fail(EXIT_USAGE, "'%s' is not a number of instances", count);
    return ask_and_print(cli,
                         json_pack("{ss so sI}", "op", "scale", "name", json_text(cli->args[0]), "count",
                                   (json_int_t)strtoll(count, NULL, 10)),
                         NULL);
}

const struct command command_scale = {
    .name = "scale",
    .usage = "NAME COUNT",
    .summary = "Change the number of a service's replicas",
    .details =
        "New instances get the next numbers, and the highest numbers are the first to go. The others are not "
        "disturbed. The file is not changed.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .min_args = 2,
    .max_args = 2,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
