#include "run/run.h"
#include "run/auto_ports.h"
#include "run/persistent.h"

#include <string.h>

#include "ask.h"
#include "await.h"
#include "changed_files.h"
#include "control/address.h"
#include "load.h"
#include "locate.h"
#include "proc/foreground.h"
#include "run/one_off.h"
#include "temporary_stack.h"

struct loaded {
    struct inputs *inputs;
    struct persistent *persistent; /* of a running stack, for its automatic ports */
    struct stack stack;
    const struct entry *entry;
    bool has_supervisor;
};

static void loaded_release(struct loaded *loaded)
{
    stack_release(&loaded->stack);
    inputs_free(loaded->inputs);
    persistent_release(&loaded->persistent);
    *loaded = (struct loaded){0};
}

static int find_service(const char *name, struct loaded *loaded)
{
    int entry = load_entry(loaded->stack.spec, name);
    if (entry == UNSET)
        return EXIT_USAGE;
    loaded->entry = &loaded->stack.spec->entries[entry];
    if (!loaded->entry->service)
        return fail(EXIT_USAGE, "'%s' is a group, and 'run' needs a service", name);
    char *at = strchr(name, '@'), *end = "";
    long number = at ? strtol(at + 1, &end, 10) : 1;
    if (*end || number < 1 || number > SPEC_MAX_SERVICES)
        return fail(EXIT_USAGE, "'%s' is no instance; they are numbered from 1", name);
    return EXIT_DONE;
}

/* The record, and not the files, has the environment of `up` and the automatic ports. */
static int load_running(const char *state_folder, const char *name, struct loaded *loaded)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO_TEXT struct text ignored = {0};
    bool has_record = run_read_record(state_folder, &loaded->inputs) == 0;
    if (has_record && (loaded->persistent = persistent_read(state_folder, &ignored)))
        auto_ports_serve_kept(loaded->persistent, loaded->inputs);
    if (!has_record || stack_load(loaded->inputs, &loaded->stack, &diag) < 0)
        return fail(EXIT_FAILED, "cannot read what the stack in %s runs", state_folder);
    json_decref(changed_files_note(state_folder));
    loaded->has_supervisor = true;
    return find_service(name, loaded);
}

static bool has_needs(const struct cli_args *cli, const struct entry *entry)
{
    return !flag_given(cli, "no-deps") && (entry->depends_on.count || entry->parent != UNSET);
}

static int load_files(const struct cli_args *cli, struct loaded *loaded)
{
    temporary_stack_claim();
    if (!(loaded->inputs = load_inputs(cli)))
        return EXIT_USAGE;
    AUTO(diag_release) struct diag diag = {0};
    int code = load_from_inputs(cli, loaded->inputs, &loaded->stack, &diag);
    print_findings(&diag);
    return code ? code : find_service(cli->args[0], loaded);
}

static int load(const struct cli_args *cli, const char *state_folder, struct loaded *loaded)
{
    AUTO_CLOSE __attribute__((unused)) int turn = temporary_stack_take_turn(state_folder);
    if (client_can_open(state_folder))
        return load_running(state_folder, cli->args[0], loaded);
    if (run_count_orphans(state_folder))
        return locate_running(state_folder, NULL);

    int code = load_files(cli, loaded);
    /* Only a supervisor can give automatic ports their numbers. */
    if (code || (!has_needs(cli, loaded->entry) && !loaded->stack.spec->has_automatic_ports))
        return code;
    code = temporary_stack_begin(state_folder, flag_value(cli, "name"), loaded->inputs, loaded->stack);
    loaded_release(loaded);
    return code ? code : load_running(state_folder, cli->args[0], loaded);
}

static int start_needs(const char *state_folder, const char *name)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    int code = locate_connect(state_folder, NULL, &client);
    if (code)
        return code;
    AUTO_JSON json_t *request = json_pack("{ss ss}", "op", "start_needs", "name", name), *reply = NULL;
    client_send(&client, request);
    if (await_reply(&client, state_folder, FOREVER, &reply) < 0)
        return fail(EXIT_FAILED, "the supervisor went away before it answered");
    return ask_exit_code(reply);
}

static int run_loaded(const struct cli_args *cli, const struct loaded *loaded)
{
    const char *name = cli->args[0];
    const struct service *service = loaded->entry->service;
    bool means_first = service_has_instances(service) && !strchr(name, '@');
    AUTO_FREE char *instance = xasprintf("%s%s", name, means_first ? "@1" : "");
    AUTO_TEXT struct text problem = {0};
    int status =
        one_off_run(&(struct one_off){.inputs = loaded->inputs,
                                      .spec = loaded->stack.spec,
                                      .entry = loaded->entry,
                                      .instance = instance,
                                      .argv = {(const char **)cli->args + 1, (size_t)cli->arg_count - 1}},
                    &problem);
    temporary_stack_end();
    return status < 0 ? fail(EXIT_FAILED, "%s", problem.bytes) : foreground_pass_on(status);
}

/* With no stack running, it is the one that `up` would start here. */
static char *choose_state_folder(const struct cli_args *cli)
{
    AUTO_FREE char *chosen = address_state_folder(NULL, NULL);
    if (chosen || flag_given(cli, "name"))
        return locate_state_folder(cli);
    AUTO(arena_release) struct arena arena = {0};
    const char **paths = load_paths(cli, &arena);
    AUTO_FREE char *found = paths ? locate_state_folder(cli) : NULL;
    if (!found)
        return NULL;
    return client_can_open(found) ? xstrdup(found) : address_state_folder(NULL, paths[0]);
}

static int run(const struct cli_args *cli)
{
    if (cli->args_before_dashes > 1)
        return fail(EXIT_USAGE, "put -- before the command: coppice run %s -- %s", cli->args[0],
                    cli->args[1]);
    AUTO_FREE char *state_folder = choose_state_folder(cli);
    if (!state_folder)
        return EXIT_USAGE;
    AUTO(loaded_release) struct loaded loaded = {0};
    int code = load(cli, state_folder, &loaded);
    if (!code && loaded.has_supervisor && has_needs(cli, loaded.entry))
        code = start_needs(state_folder, loaded.entry->name);
    else
        temporary_stack_end();
    if (!code)
        return run_loaded(cli, &loaded);
    temporary_stack_end();
    return code;
}

const struct command command_run = {
    .name = "run",
    .usage = "NAME [-- COMMAND...]",
    .summary = "Run a service's command, or another, once in its environment",
    .details = "The command has the service's variables, folder, user and limits, and the caller's terminal "
               "or pipes. Signals reach it, and its exit is that of 'run'; the code is 127 if it is not "
               "found, and 126 if it cannot start. Whatever it leaves running is killed.\n\n"
               "First, what the service needs is brought up. If no stack is running, that is just for this "
               "run, and another 'run' or 'up' waits meanwhile. The service itself is not started, and none "
               "of its sockets is passed. If 'stop' holds something that it needs, the exit code is 1.\n\n"
               "In a running stack the definition and the environment are those of that stack. The caller's "
               "variables fill in only what the service lacks, and describe the terminal.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK,
    .flags = (const struct flag[]){{.name = "no-deps", .help = "Bring nothing up"}, {0}},
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
