#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "ask.h"
#include "await.h"
#include "locate.h"
#include "loop/descriptors.h"
#include "proc/exit_watch.h"
#include "run/run.h"
#include "stack_files.h"

/* It may still be waiting for whoever reads its output. */
enum { EXIT_TIMEOUT_MS = 5000 };

static int stop_stack(const struct cli_args *cli, const char *state_folder)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    int error = client_open(&client, state_folder);
    if (error == -ENOENT || error == -ECONNREFUSED) {
        int code = run_stop_orphans(state_folder);
        return code == EXIT_NO_STACK ? locate_fail(state_folder, NULL) : code;
    }
    if (error)
        return locate_running(state_folder, NULL);

    bool is_cast = flag_given(cli, "no-wait");
    AUTO_CLOSE int supervisor = exit_watch_open(client.supervisor);
    AUTO_JSON json_t *request = json_pack("{ss sb}", "op", "down", "cast", is_cast), *reply = NULL;
    client_send(&client, request);
    int code = await_reply(&client, state_folder, FOREVER, &reply) == 0 ? ask_exit_code(reply) : EXIT_DONE;
    if (code || (reply && is_cast))
        return code;
    exit_watch_wait(supervisor, EXIT_TIMEOUT_MS);
    /* Without a reply it was ending already, or has been killed. */
    code = reply ? EXIT_DONE : run_stop_orphans(state_folder);
    return code == EXIT_NO_STACK ? EXIT_DONE : code;
}

static bool is_in_use(const char *state_folder)
{
    return client_can_open(state_folder) || run_count_orphans(state_folder);
}

static int vacate(const char *state_folder)
{
    AUTO_JSON json_t *status = locate_status(state_folder);
    if (status)
        return fail_as(EXIT_FAILED, "refused",
                       "--keep-services is only for a supervisor that has been killed");
    int error = run_vacate_cgroup(state_folder);
    if (error == -ENOENT)
        return locate_fail(state_folder, NULL);
    return error ? fail(EXIT_FAILED, "cannot free the supervisor's cgroup: %s", strerror(-error)) : EXIT_DONE;
}

static int run(const struct cli_args *cli)
{
    AUTO_STACK_FILES struct stack_files files = stack_files_choose(cli);
    if (files.includer_folder && is_in_use(files.includer_folder))
        return fail_as(
            EXIT_FAILED, "refused",
            "this folder is only a part of the running stack of %s; to stop all of it: coppice down -f %s",
            files.includer_file, files.includer_file);
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    descriptors_prepare(); /* this process may have to become the supervisor */
    int code = !state_folder                      ? EXIT_NO_STACK
               : flag_given(cli, "keep-services") ? vacate(state_folder)
                                                  : stop_stack(cli, state_folder);
    if (!code && flag_given(cli, "json"))
        puts("{}");
    return code;
}

const struct command command_down = {
    .name = "down",
    .summary = "Stop the stack",
    .details =
        "Services stop in reverse order, and it returns when everything has exited. It does not read the "
        "file. If the supervisor has been killed, it stops the services that were left, in the same order.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .flags =
        (const struct flag[]){
            {.name = "keep-services",
             .help = "After a kill: stop nothing, and only free the supervisor's cgroup for systemd"},
            {0}},
    .run = run,
};
