#include "ask.h"

static int run_wait(const struct cli_args *cli)
{
    json_t *request = json_pack("{ss so sb}", "op", "wait", "names", ask_words(cli, 0), "any_instance",
                                flag_given(cli, "any-instance"));
    return ask_and_print(cli, request, NULL);
}

const struct command command_wait = {
    .name = "wait",
    .usage = "[NAME...]",
    .summary = "Wait until services are ready",
    .details = "With no name, for everything that is meant to be up, which a temporary service that has "
               "exited is not. Exits 1 if one of them is down and will not start. During an update, it waits "
               "until each instance has passed or the update has ended, unless --any-instance.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags =
        (const struct flag[]){
            {.name = "timeout", .value = "DURATION", .help = "Exit 1 if they are not ready by then"},
            {.name = "any-instance", .help = "After boot, one ready instance of a service is enough"},
            {0}},
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run_wait,
};
