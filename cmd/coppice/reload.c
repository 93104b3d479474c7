#include <stdio.h>

#include "ask.h"
#include "base/containers.h"
#include "base/file.h"

static void print_changes(const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    for (size_t index = 0; index < json_array_size(changes); index++) {
        const json_t *change = json_array_get(changes, index);
        printf("%-7s %s: %s\n", json_get_string(change, "action"), json_get_string(change, "name"),
               json_get_string(change, "reason"));
    }
    if (!json_array_size(changes))
        puts("no service is affected");
}

static int run(const struct cli_args *cli)
{
    json_t *request =
        json_pack("{ss sb s[]}", "op", "reload", "dry_run", flag_given(cli, "dry-run"), "overlays");
    AUTO_ARRAY const char **files = flag_values(cli, "file");
    for (ptrdiff_t index = 1; index < arrlen(files); index++) {
        AUTO_FREE char *path = path_absolute(files[index]);
        json_array_append_new(json_object_get(request, "overlays"), json_text(path));
    }
    return ask_and_print(cli, request, print_changes);
}

const struct command command_reload = {
    .name = "reload",
    .summary = "Apply the changed file to the running stack",
    .details =
        "The files that 'up' was given are read again, in the environment of 'up'. Only services whose "
        "definition has changed restart, with their dependents; new ones start and removed ones stop. If the "
        "file is invalid, or a changed service's program, folder or user does not exist, nothing changes and "
        "the exit code is 2. If a service then fails to start, the new file is in force all the same, and "
        "the exit code is 1.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .flags = (const struct flag[]){{.name = "dry-run", .help = "Only show what would change, and why"}, {0}},
    .run = run,
};
