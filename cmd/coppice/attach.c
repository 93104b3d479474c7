#include "ask.h"
#include "control/attachment.h"
#include "locate.h"

static int run(const struct cli_args *cli)
{
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    int code = state_folder ? locate_running(state_folder, NULL) : EXIT_NO_STACK;
    if (code)
        return code;
    json_t *error = attachment_run(state_folder, cli->args[0]);
    AUTO_JSON json_t *reply = json_pack("{sb so*}", "ok", !error, "error", error);
    return ask_exit_code(reply);
}

const struct command command_attach = {
    .name = "attach",
    .usage = "NAME",
    .summary = "Connect the terminal to a service that has stdin_open",
    .details =
        "It passes keys, output and the window's size until Ctrl-P Ctrl-Q, the end of its own input, or "
        "the service's last exit; it stays through restarts. Health checks and the watchdog rest "
        "meanwhile.\n\n"
        "If the service has tty, every other key goes to it, Ctrl-C too. Without tty, whole lines do, "
        "and Ctrl-C and Ctrl-D end only this command.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK,
    .min_args = 1,
    .max_args = 1,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
