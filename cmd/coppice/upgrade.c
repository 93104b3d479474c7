#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "ask.h"
#include "await.h"
#include "locate.h"
#include "loop/paths.h"
#include "run/run.h"

static int explain_first_release(const struct client *client)
{
    return fail_as(
        EXIT_FAILED, "refused",
        "this stack runs under coppice 0.1.0, which cannot replace itself. To upgrade it with its "
        "services running, send KILL to the supervisor (pid %d) and run 'coppice up' as before, which "
        "adopts them. Under systemd, the unit's restart does that; as PID 1 it cannot be done",
        client->supervisor);
}

static int exchange(struct client *client, const char *state_folder, json_t *request, bool prints_json)
{
    AUTO_JSON json_t *reply = NULL;
    client_send(client, request);
    if (await_reply(client, state_folder, FOREVER, &reply) < 0)
        return fail(EXIT_FAILED, "the supervisor went away before it answered; see 'coppice status'");
    const json_t *result = json_object_get(reply, "result");
    if (strstr(json_get_string(json_object_get(reply, "error"), "message"), "no operation 'upgrade'"))
        return explain_first_release(client);
    int code = ask_exit_code(reply);
    if (!code && prints_json)
        ask_print_json(result);
    else if (!code)
        printf("upgraded from coppice %s to %s, as pid %lld\n", json_get_string(result, "from"),
               json_get_string(result, "to"), json_get_integer(result, "pid"));
    return code;
}

static int run(const struct cli_args *cli)
{
    const char *limit = flag_value(cli, "timeout");
    millis timeout = 0;
    if (limit && !flag_duration("timeout", limit, &timeout))
        return EXIT_USAGE;
    if (limit && !timeout)
        return fail(EXIT_USAGE, "--timeout must be above 0");
    AUTO_FREE char *program = executable_path();
    if (!ask_can_send(program))
        return EXIT_FAILED;
    AUTO_JSON json_t *request = json_pack("{ss ss}", "op", "upgrade", "program", program);
    if (limit)
        json_object_set_new(request, "timeout_ms", json_integer(timeout));

    AUTO_FREE char *state_folder = locate_state_folder(cli);
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    int code = state_folder ? locate_connect(state_folder, NULL, &client) : EXIT_NO_STACK;
    return code ? code : exchange(&client, state_folder, request, flag_given(cli, "json"));
}

static const struct flag flags[] = {
    {.name = "timeout",
     .value = "DURATION",
     .help = "Exit 1, with nothing changed, if the handover has not begun by then; 30s by default"},
    {0},
};

const struct command command_upgrade = {
    .name = "upgrade",
    .summary = "Replace the running supervisor with this coppice",
    .details =
        "The supervisor executes this program in place. It keeps its pid, its configuration and all that "
        "it knows, and no service is disturbed. The files are not read.\n\n"
        "This program first checks that it can take over; if not, nothing changes and the exit code is 1. "
        "It is also refused during boot, an update or a shutdown. Stops, hooks and other commands that are "
        "under "
        "way are waited for.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags = flags,
    .run = run,
};

static int check(const struct cli_args *cli)
{
    (void)cli;
    return run_check_handover(STDIN_FILENO);
}

const struct command command_check_handover = {
    .name = RUN_CHECK_COMMAND,
    .summary = "For a supervisor that is to be upgraded: check the state on standard input",
    .run = check,
};
