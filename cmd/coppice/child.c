#include <stdio.h>
#include <string.h>

#include "ask.h"

#define VERBS "start|terminate|restart|delete|which|count"

static void print_name(const json_t *result)
{
    puts(json_get_string(result, "name"));
}

static void print_children(const json_t *result)
{
    const json_t *children = json_object_get(result, "children");
    for (size_t index = 0; index < json_array_size(children); index++) {
        const json_t *child = json_array_get(children, index);
        printf("%-24s %-10s %s", json_get_string(child, "name"), json_get_string(child, "type"),
               json_get_string(child, "state"));
        if (json_get_integer(child, "pid"))
            printf(" %lld", json_get_integer(child, "pid"));
        putchar('\n');
    }
}

static void print_counts(const json_t *result)
{
    for (const char *const *key = (const char *[]){"specs", "active", "supervisors", "workers", NULL}; *key;
         key++)
        printf("%-12s %lld\n", *key, json_get_integer(result, *key));
}

static int start(const struct cli_args *cli)
{
    /* Before the "--" there is a supervisor and a name, or a template alone. */
    int named = cli->args_before_dashes;
    if (named > 3 || named < 2)
        return fail(EXIT_USAGE, "usage: coppice child start SUPERVISOR NAME -- COMMAND...\n"
                                "            or: coppice child start TEMPLATE -- ARG...");
    for (int index = named; index < cli->arg_count; index++) {
        if (!ask_can_send(cli->args[index]))
            return EXIT_USAGE;
    }
    json_t *request = json_pack("{ss so so}", "op", "child_start", "supervisor", json_text(cli->args[1]),
                                "args", ask_words(cli, named));
    if (named == 3)
        json_object_set_new(request, "name", json_text(cli->args[2]));
    if (flag_given(cli, "restart"))
        json_object_set_new(request, "restart", json_text(flag_value(cli, "restart")));
    return ask_and_print(cli, request, print_name);
}

static int run(const struct cli_args *cli)
{
    static const struct {
        const char *verb, *key;
        void (*print)(const json_t *result);
    } operations[] = {
        {"terminate", "name", NULL},
        {"restart", "name", NULL},
        {"delete", "name", NULL},
        {"which", "supervisor", print_children},
        {"count", "supervisor", print_counts},
    };
    const char *verb = cli->args[0];
    if (strcmp(verb, "start") == 0)
        return start(cli);
    for (size_t index = 0; index < COUNT_OF(operations); index++) {
        if (strcmp(verb, operations[index].verb) != 0)
            continue;
        if (cli->arg_count > 2)
            return fail(EXIT_USAGE, "'child %s' takes one name", verb);
        return ask_and_print(
            cli, json_pack("{ss+ so}", "op", "child_", verb, operations[index].key, json_text(cli->args[1])),
            operations[index].print);
    }
    return fail(EXIT_USAGE, "there is no 'child %s'; choose from " VERBS, verb);
}

const struct command command_child = {
    .name = "child",
    .usage = VERBS " NAME [-- WORD...]",
    .summary = "Use OTP's operations on one child of a supervisor",
    .details =
        "'terminate', 'restart' and 'delete' act on one service or group, and on nothing that depends on it. "
        "They exit 1 where OTP refuses: only a child that is not running can be restarted or deleted.\n\n"
        "'start SUPERVISOR NAME -- COMMAND...' adds a child, and 'start TEMPLATE -- ARG...' an instance of a "
        "template, with the arguments added to its command. Either prints the new child's name.\n\n"
        "'which SUPERVISOR' lists its children, and 'count SUPERVISOR' counts them.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON | WITH_NO_WAIT,
    .flags =
        (const struct flag[]){{.name = "restart",
                               .value = "permanent|transient|temporary|intrinsic",
                               .completion = COMPLETE_CHOICE,
                               .help = "For a child that 'start' adds by name; the default is permanent"},
                              {0}},
    .min_args = 2,
    .max_args = ANY_NUMBER,
    .verbs = VERBS,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
