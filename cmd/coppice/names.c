/* For shell completion: lists the names in the stack that a partly typed command line selects. */
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "load.h"
#include "locate.h"

static const struct command *command_among(char **words)
{
    for (char **word = words + 1; *word; word++) {
        bool is_value = !strcmp(word[-1], "-f") || !strcmp(word[-1], "--file") || !strcmp(word[-1], "--name");
        for (const struct command *const *command = commands; *command && !is_value; command++)
            if (strcmp((*command)->name, *word) == 0)
                return *command;
    }
    return NULL;
}

static const char *value_at(char **word, const struct flag *flag)
{
    AUTO_FREE char *spelling = xasprintf("--%s", flag->name);
    size_t length = strlen(spelling);
    if (strncmp(*word, spelling, length) == 0)
        return (*word)[length] == '=' ? *word + length + 1 : (*word)[length] ? NULL : word[1];
    if (flag->letter && (*word)[0] == '-' && (*word)[1] == flag->letter)
        return (*word)[2] ? *word + 2 : word[1];
    return NULL;
}

/* Unlike getopt, this skips whatever it does not understand. The shell has not expanded ~ yet. */
static struct given_flag *flags_among(char **words, struct flag *flags, struct arena *arena)
{
    struct given_flag *given = NULL;
    const char *home = getenv("HOME");
    for (char **word = words; *word; word++) {
        EACH (flag, flags) {
            const char *value = flag.value ? value_at(word, &flag) : NULL;
            if (value && home && strncmp(value, "~/", 2) == 0)
                value = arena_printf(arena, "%s%s", home, value + 1);
            if (value)
                arrput(given, ((struct given_flag){&flags[flag_index], value}));
        }
    }
    return given;
}

/* Generated supervisors, whose names have a colon, would only be in the way. */
static void print_children(const json_t *node)
{
    size_t i;
    const json_t *child;
    json_array_foreach (json_object_get(node, "children"), i, child) {
        if (!strchr(json_get_string(child, "name"), ':'))
            puts(json_get_string(child, "name"));
        print_children(child);
    }
}

static bool print_running(const struct cli_args *typed)
{
    AUTO_FREE char *state_folder = locate_state_folder(typed);
    AUTO_JSON json_t *status = state_folder ? locate_status(state_folder) : NULL;
    print_children(json_object_get(status, "tree"));
    return status != NULL;
}

static void print_from_file(const struct cli_args *typed)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO(stack_release) struct stack stack = {0};
    if (load_stack_quietly(typed, &stack, &diag) == EXIT_DONE)
        for (size_t i = 0; i < stack.spec->count; i++)
            puts(stack.spec->entries[i].name);
}

static int run(const struct cli_args *cli)
{
    const struct command *command = command_among(cli->args);
    if (!command)
        return EXIT_USAGE;
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY struct flag *flags = command_flags(command);
    AUTO_ARRAY struct given_flag *given = flags_among(cli->args, flags, &arena);
    struct cli_args typed = {.command = command, .flags = given};
    if (command->section == SECTION_FILE || !print_running(&typed))
        print_from_file(&typed);
    return EXIT_DONE;
}

const struct command command_names = {
    .name = "__names",
    .usage = "-- coppice WORD...",
    .summary = "For the completions: list the services that a command line could name",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
