#include <string.h>
#include <unistd.h>

#include "ask.h"
#include "base/colour.h"
#include "base/containers.h"
#include "control/address.h"
#include "detach.h"
#include "load.h"
#include "locate.h"
#include "review/rules.h"
#include "run/run.h"
#include "spec/variables.h"
#include "temporary_stack.h"

static int check_names(const struct spec *spec, const struct boot_options *boot)
{
    for (size_t index = 0; index < boot->names.count; index++) {
        if (load_entry(spec, boot->names.items[index]) == UNSET)
            return EXIT_USAGE;
        if (strchr(boot->names.items[index], '@'))
            return fail(EXIT_USAGE, "'up' takes services and groups, not an instance such as '%s'",
                        boot->names.items[index]);
    }
    for (size_t index = 0; index < boot->exit_with.count; index++) {
        int entry = load_entry(spec, boot->exit_with.items[index]);
        if (entry == UNSET)
            return EXIT_USAGE;
        const struct service *service = spec->entries[entry].service;
        if (!service || service_has_instances(service) || service->periodic)
            return fail(EXIT_USAGE, "--exit-with needs a service that runs as one process, and '%s' does not",
                        boot->exit_with.items[index]);
    }
    return EXIT_DONE;
}

static bool read_log_format(const char *name, enum log_format *out)
{
    for (*out = LOG_FORMAT_TEXT; *out < LOG_FORMAT_COUNT; ++*out)
        if (strcmp(name, log_format_names[*out]) == 0)
            return true;
    return false;
}

static int read_options(const struct cli_args *cli, struct run_options *options, struct arena *arena)
{
    AUTO_ARRAY const char **exit_with = flag_values(cli, "exit-with");
    bool detaches = flag_given(cli, "detach");
    *options = (struct run_options){
        .name = flag_value(cli, "name"),
        .boot = {.names = {(const char **)cli->args, (size_t)cli->arg_count},
                 .exit_with = strings_keep(strings_view(exit_with), arena),
                 .keep_going = flag_given(cli, "keep-going")},
        .boot_timeout = FOREVER,
        .shows_output = !detaches && !flag_given(cli, "quiet"),
        .keeps_last_good = flag_given(cli, "last-good"),
        .has_colour = {colour_wanted(STDOUT_FILENO), colour_wanted(STDERR_FILENO)},
        .detach = detaches ? detach_complete : NULL,
    };
    const char *timeout = flag_value(cli, "timeout");
    if (timeout && !flag_duration("timeout", timeout, &options->boot_timeout))
        return EXIT_USAGE;
    const char *format = flag_value(cli, "log-format");
    if (format && !read_log_format(format, &options->log_format))
        return fail(EXIT_USAGE, "--log-format takes text, json or raw, not '%s'", format);
    if (options->name && !spec_is_name(options->name))
        return fail(EXIT_USAGE, "'%s' cannot be the name of a stack: use letters, digits, '_', '.' and '-'",
                    options->name);
    if (!detaches && flag_given(cli, "reload"))
        return fail(EXIT_USAGE, "--reload needs --detach: a stack that is up cannot come to the foreground");
    if (detaches && exit_with)
        return fail(EXIT_USAGE, "--exit-with cannot be used with --detach: nobody would get the exit code");
    return EXIT_DONE;
}

static void warn_if_running_by_name(const char *state_folder)
{
    AUTO_FREE char *name = locate_name_of_file(state_folder);
    if (name)
        note("this file is already running with --name %s; starting it once more", name);
}

/* Of a file that is included, or that is now given a --name. */
static void warn_if_running_by_file(const struct spec *spec, const char *state_folder)
{
    for (const struct stack_file *part = spec->files; part < spec->files + arrlen(spec->files); part++) {
        AUTO_FREE char *own_folder = address_state_folder(NULL, part->name);
        if (strcmp(own_folder, state_folder) != 0 &&
            (client_can_open(own_folder) || run_count_orphans(own_folder)))
            note("%s is already running by itself, so its services will run twice; to stop it: coppice down "
                 "-f %s",
                 part->name, part->name);
    }
}

static int reload_and_start(const struct cli_args *cli)
{
    extern const struct command command_reload;
    int code = command_reload.run(cli);
    if (code || !cli->arg_count)
        return code;
    return ask_and_print(cli, json_pack("{ss so}", "op", "start", "names", ask_words(cli, 0)), NULL);
}

/* In place of files with these errors. */
static bool load_last_good(const char *state_folder, const struct diag *errors, struct run_options *options,
                           struct stack *stack, struct arena *arena)
{
    AUTO(diag_release) struct diag diag = {0};
    if (run_read_last_good(state_folder, &options->last_good) < 0 ||
        stack_load(options->last_good, stack, &diag) < 0)
        return false;
    AUTO_TEXT struct text words = {0};
    diag_render(errors, false, &words);
    options->file_problem = arena_strndup(arena, words.bytes, words.length - 1);
    return true;
}

static int run(const struct cli_args *cli)
{
    struct run_options options;
    AUTO(arena_release) struct arena arena = {0};
    int code = read_options(cli, &options, &arena);
    const char **paths = code ? NULL : load_paths(cli, &arena);
    if (!paths)
        return EXIT_USAGE;
    AUTO_FREE char *state_folder = address_state_folder(options.name, paths[0]);
    temporary_stack_await_other(state_folder);
    if (flag_given(cli, "reload") && client_can_open(state_folder))
        return reload_and_start(cli);

    struct inputs *inputs = load_inputs_of(cli, paths);
    struct stack stack = {0};
    struct diag diag = {0};
    code = load_from_inputs(cli, inputs, &stack, &diag);
    if (!code)
        rules_check(stack.plan, SEVERITY_WARNING, &diag);
    print_findings(&diag);
    if (code && options.keeps_last_good && load_last_good(state_folder, &diag, &options, &stack, &arena))
        code = EXIT_DONE;
    diag_release(&diag);
    if (!code)
        code = check_names(stack.spec, &options.boot);
    if (!code && !options.name)
        warn_if_running_by_name(state_folder);
    if (!code)
        warn_if_running_by_file(stack.spec, state_folder);
    if (!code && (!options.detach || detach_begin(&code))) {
        options.state_folder = state_folder;
        code = run_stack(&options, inputs, stack);
    } else {
        stack_release(&stack);
        inputs_free(inputs);
    }
    inputs_free(options.last_good);
    return code;
}

static const struct flag flags[] = {
    {.name = "detach", .letter = 'd', .help = "Run in the background, and return when boot has ended"},
    {.name = "reload",
     .help = "With -d: if the stack is up already, reload it, and start any services and profiles that are "
             "named"},
    {.name = "quiet", .letter = 'q', .help = "Do not show the services' output"},
    {.name = "log-format",
     .value = "FORMAT",
     .help = "Print output as text, raw, or with the events as json"},
    {.name = "timeout", .value = "DURATION", .help = "Fail if boot takes longer"},
    {.name = "keep-going", .help = "After a failure during boot, keep supervising; with -d, still exit 1"},
    {.name = "last-good",
     .help = "Remember each configuration, and run the last one if the files cannot be loaded"},
    {.name = "exit-with",
     .value = "NAME",
     .completion = COMPLETE_SERVICE,
     .help = "Stop when this service exits, and exit with its code; if repeated, wait for all, and exit with "
             "the first code that is not 0. It does not start the service"},
    {0},
};

const struct command command_up = {
    .name = "up",
    .usage = "[NAME...]",
    .summary = "Start the stack and supervise it",
    .details = "Starts every service, or the named ones and what they need, each as soon as its dependencies "
               "are ready. The services' output goes to standard output, and what coppice has to say to "
               "standard error.\n\n"
               "If one fails during boot, all that was started is stopped again, and the exit code is 1. If "
               "the root supervisor gives up, it is 3. TERM, INT and HUP stop the stack in order; a second "
               "INT kills it.\n\n"
               "Services that a killed supervisor has left running are adopted, unless their definition has "
               "changed.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_PROFILE,
    .flags = flags,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
