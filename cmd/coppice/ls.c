#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/containers.h"
#include "base/file.h"
#include "control/address.h"
#include "locate.h"
#include "run/run.h"
#include "state_folders.h"
#include "table.h"

static void warn_if_unresponsive(const char *state_folder)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    if (client_open(&client, state_folder) == 0)
        note("the supervisor of %s, pid %d, does not answer", state_folder, client.supervisor);
    else if (run_count_orphans(state_folder))
        note("services run without a supervisor; to stop them: COPPICE_STATE_DIR=%s coppice down",
             state_folder);
}

static void add_stack(json_t *stacks, const char *state_folder)
{
    AUTO_JSON json_t *status = locate_status(state_folder);
    if (!status) {
        warn_if_unresponsive(state_folder);
        return;
    }
    const json_t *rows = json_object_get(status, "services");
    json_int_t running = 0, count = (json_int_t)json_array_size(rows);
    for (size_t index = 0; index < json_array_size(rows); index++)
        running += strcmp(json_get_string(json_array_get(rows, index), "state"), "running") == 0;
    json_object_del(status, "tree");
    json_object_set_new(status, "services", json_integer(count));
    json_object_set_new(status, "running", json_integer(running));
    json_array_append(stacks, status);
}

static json_t *find_stacks(void)
{
    json_t *stacks = json_array();
    AUTO(arena_release) struct arena arena = {0};
    AUTO_FREE char *chosen = address_state_folder(NULL, NULL);
    AUTO_ARRAY const char **paths = state_folders_list(&arena);
    EACH (path, paths) {
        AUTO_FREE char *folder = path_absolute(path);
        if (!chosen || strcmp(folder, chosen) != 0)
            add_stack(stacks, folder);
    }
    if (chosen)
        add_stack(stacks, chosen);
    return stacks;
}

static void print_stacks(const json_t *stacks)
{
    AUTO_TABLE struct table table = {0};
    table_heading(&table, (const char *[]){"NAME", "PHASE", "RUNNING", "PID", "UPTIME", "FILE", NULL});
    for (size_t index = 0; index < json_array_size(stacks); index++) {
        const json_t *stack = json_array_get(stacks, index);
        table_cell(&table, "", "%s", json_get_string(stack, "name"));
        table_cell(&table, "", "%s", json_get_string(stack, "phase"));
        table_cell(&table, "", "%lld of %lld", json_get_integer(stack, "running"),
                   json_get_integer(stack, "services"));
        table_cell(&table, "", "%lld", json_get_integer(stack, "pid"));
        table_cell(&table, "", "%s", duration_round(json_get_integer(stack, "uptime_ms")).text);
        table_cell(&table, "", "%s", json_get_string(stack, "file"));
    }
    table_print(&table);
}

static int run(const struct cli_args *cli)
{
    AUTO_JSON json_t *stacks = find_stacks(), *result = json_pack("{sO}", "stacks", stacks);
    if (flag_given(cli, "json"))
        ask_print_json(result);
    else if (json_array_size(stacks))
        print_stacks(stacks);
    else
        puts("no stack is running");
    return EXIT_DONE;
}

const struct command command_ls = {
    .name = "ls",
    .summary = "List your running stacks",
    .details =
        "A stack that was started with a COPPICE_STATE_DIR of its own is listed only while that is set.",
    .section = SECTION_STACK,
    .common_flags = WITH_JSON,
    .run = run,
};
