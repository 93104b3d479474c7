#include "ask.h"

#include "changed_files.h"
#include "locate.h"

static const struct flag flags[] = {
    {.name = "force", .help = "Run the jobs that are named even if what they create exists"},
    ASK_TIMEOUT_FLAG,
    {0}};

static int run(const struct cli_args *cli)
{
    json_t *request = json_pack("{ss so sb}", "op", "restart", "names", ask_words(cli, 0), "force",
                                flag_given(cli, "force"));
    int code = ask_and_print(cli, request, NULL);
    AUTO_FREE char *state_folder = code == EXIT_DONE || code == EXIT_FAILED ? locate_state_folder(cli) : NULL;
    if (state_folder)
        json_decref(changed_files_note(state_folder));
    return code;
}

const struct command command_restart = {
    .name = "restart",
    .usage = "NAME...",
    .summary = "Restart services, with what depends on them",
    .details = "Returns when all are ready again. Replicas restart one at a time, each ready before the next "
               "stops, and their dependents run on. It counts toward no limit, and works on temporary "
               "services and finished jobs too.\n\n"
               "A service with 'update' is replaced while its dependents run on, and each step is shown on "
               "standard error. If a new process does not pass, it goes no further, and the exit code is 1.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .flags = flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
