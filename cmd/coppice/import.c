#include "convert/import/import.h"

#include <stdio.h>
#include <unistd.h>

#include "load.h"

static int import_run(const struct cli_args *cli)
{
    struct import_request request = {.files = (const char *const *)cli->args,
                                     .environment = (const char *const *)environ,
                                     .placement = flag_given(cli, "containers") ? PLACEMENT_CONTAINERS
                                                  : flag_given(cli, "host")     ? PLACEMENT_HOST
                                                                                : PLACEMENT_AUTO};
    AUTO(diag_release) struct diag diag = {0};
    AUTO_TEXT struct text yaml = {0};
    int error = import_stack(&request, &yaml, &diag);
    print_findings(&diag);
    if (error)
        return EXIT_USAGE;
    fputs(yaml.bytes, stdout);
    return EXIT_DONE;
}

static const struct flag import_flags[] = {
    {.name = "containers", .help = "Run every Compose service that has an image with 'docker run'"},
    {.name = "host",
     .help = "Run every Compose service that has a command on the host, without --containers"},
    {0},
};

const struct command command_import = {
    .name = "import",
    .usage = "FILE...",
    .summary = "Convert a Compose, process-compose, Procfile or supervisord file",
    .details =
        "The format is told from the contents. The stack file goes to standard output; save it beside FILE "
        "as coppice.yaml. Whatever could not be carried over is a warning on standard error, with its "
        "line. A later FILE overrides an earlier one, and - is standard input.\n\n"
        "Nothing is run. If FILE is broken, nothing is written, and the exit code is 2.",
    .section = SECTION_FILE,
    .flags = import_flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_FILE,
    .run = import_run,
};
