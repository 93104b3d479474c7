#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/containers.h"
#include "base/file.h"
#include "log/printable.h"
#include "stack_files.h"

static void print_words(const json_t *words)
{
    for (size_t index = 0; index < json_array_size(words); index++) {
        AUTO_TEXT struct text word = {0};
        const json_t *item = json_array_get(words, index);
        printable_add(&word, json_string_value(item), json_string_length(item), false);
        printf("%s%s", index ? ", " : "", text_string(&word));
    }
}

/* "command, env: A, B". Variables are named, and their values never shown. */
static void print_keys(const json_t *change)
{
    const json_t *variables = json_object_get(change, "variables");
    print_words(json_object_get(change, "keys"));
    if (json_array_size(variables))
        printf("; variable%s ", json_array_size(variables) == 1 ? "" : "s");
    print_words(variables);
}

static void print_changes(const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes"), *updated = json_object_get(result, "updated"),
                 *item;
    size_t index;
    json_array_foreach (json_object_get(result, "warnings"), index, item) {
        AUTO_TEXT struct text warning = {0};
        printable_add(&warning, json_string_value(item), json_string_length(item), false);
        fprintf(stderr, "coppice: warning: %s\n", text_string(&warning));
    }
    json_array_foreach (changes, index, item) {
        printf("%-7s ", json_get_string(item, "action"));
        if (json_object_get(item, "instances"))
            print_words(json_object_get(item, "instances"));
        else
            fputs(json_get_string(item, "name"), stdout);
        printf(": %s", json_get_string(item, "reason"));
        if (json_array_size(json_object_get(item, "keys"))) {
            fputs(" (", stdout);
            print_keys(item);
            putchar(')');
        }
        putchar('\n');
    }
    json_array_foreach (updated, index, item) {
        printf("%-7s %s: ", "update", json_get_string(item, "name"));
        print_keys(item);
        puts(", with no restart");
    }
    if (!json_array_size(changes) && !json_array_size(updated))
        puts("no service is affected");
}

static void print_forecast(const json_t *result)
{
    print_changes(result);
    const json_t *steps = json_object_get(result, "steps"), *affected = json_object_get(result, "affected"),
                 *step;
    size_t index;
    if (json_array_size(steps))
        puts("In these steps:");
    json_array_foreach (steps, index, step) {
        printf("  %-8s %s", json_get_string(step, "action"), json_get_string(step, "name"));
        if (json_object_get(step, "duration_ms"))
            printf(" for %s", duration_format(json_get_integer(step, "duration_ms")).text);
        putchar('\n');
    }
    if (json_array_size(affected)) {
        fputs("These run on, while something that they use is down: ", stdout);
        print_words(affected);
        putchar('\n');
    }
}

static int run(const struct cli_args *cli)
{
    json_t *request =
        json_pack("{ss sb s[]}", "op", "reload", "dry_run", flag_given(cli, "dry-run"), "overlays");
    AUTO_STACK_FILES struct stack_files files = {0};
    if (flag_given(cli, "file") || !flag_given(cli, "name"))
        files = stack_files_choose(cli);
    /* The first file only finds the stack for `reload`, but `up --reload` must end up running it. */
    ptrdiff_t first = strcmp(cli->command->name, "up") == 0 ? 0 : 1;
    for (ptrdiff_t index = first; index < arrlen(files.paths); index++) {
        AUTO_FREE char *path = path_absolute(files.paths[index]);
        if (!ask_can_send(path)) {
            json_decref(request);
            return EXIT_USAGE;
        }
        json_array_append_new(json_object_get(request, "overlays"), json_text(path));
    }
    AUTO_ARRAY const char **profiles = flag_values(cli, "profile");
    json_object_set_new(request, "profiles", json_array());
    EACH (profile, profiles)
        json_array_append_new(json_object_get(request, "profiles"), json_text(profile));
    return ask_and_print(cli, request, flag_given(cli, "dry-run") ? print_forecast : print_changes);
}

const struct command command_reload = {
    .name = "reload",
    .summary = "Apply the changed file to the running stack",
    .details = "The files that 'up' was given are read again, in the environment of 'up'. A service "
               "restarts, with its dependents, only if its process could tell the difference; new ones start "
               "and removed ones stop. If the file is invalid, or a changed service's program, folder or "
               "user does not exist, nothing changes and the exit code is 2. If a service then fails to "
               "start, the new file is in force all the same, and the exit code is 1.\n\n"
               "A service with 'update' is replaced one instance at a time while its dependents run on, and "
               "each step is shown on standard error. If a new process does not pass, or a job that it waits "
               "for fails, the reload is rolled back, and the exit code is 1.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .flags =
        (const struct flag[]){
            {.name = "dry-run", .help = "Only show what would change, why, and in which steps"}, {0}},
    .run = run,
};
