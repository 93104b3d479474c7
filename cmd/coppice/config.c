#include <stdio.h>

#include "ask.h"
#include "convert/export/yaml_out.h"
#include "convert/resolved.h"
#include "load.h"

static void keep_named(json_t *stack, const char *section, const json_t *names)
{
    json_t *all = json_object_get(stack, section), *definition;
    const char *name;
    void *next;
    json_object_foreach_safe(all, next, name, definition) if (!json_object_get(names, name))
        json_object_del(all, name);
    if (!json_object_size(all))
        json_object_del(stack, section);
}

static int print_config(const struct cli_args *cli, struct inputs *inputs, const struct spec *spec)
{
    AUTO_JSON json_t *names = json_object();
    for (int i = 0; i < cli->arg_count; i++) {
        int entry = load_entry(spec, cli->args[i]);
        if (entry == UNSET)
            return EXIT_USAGE;
        json_object_set_new(names, spec->entries[entry].name, json_true());
    }
    AUTO_JSON json_t *stack = resolved_stack(inputs, flag_given(cli, "show-secrets"));
    if (!stack)
        return fail(EXIT_FAILED, "cannot resolve the stack");
    if (cli->arg_count) {
        keep_named(stack, "services", names);
        keep_named(stack, "groups", names);
    }
    if (flag_given(cli, "json")) {
        ask_print_json(stack);
    } else {
        AUTO_TEXT struct text yaml = {0};
        yaml_of_json(stack, &yaml);
        fputs(text_string(&yaml), stdout);
    }
    return EXIT_DONE;
}

static int run(const struct cli_args *cli)
{
    struct inputs *inputs = load_inputs(cli);
    if (!inputs)
        return EXIT_USAGE;
    AUTO(stack_release) struct stack stack = {0};
    AUTO(diag_release) struct diag diag = {0};
    int code = load_from_inputs(cli, inputs, &stack, &diag);
    print_findings(&diag);
    if (!code)
        code = print_config(cli, inputs, stack.spec);
    inputs_free(inputs);
    return code;
}

const struct command command_config = {
    .name = "config",
    .usage = "[NAME...]",
    .summary = "Print the stack as it is resolved",
    .details = "Includes, overlays, defaults and dotenv files are applied, variables are filled in, and "
               "paths are absolute. "
               "All that came from the environment or a dotenv file is shown as " RESOLVED_MASK
               ", also inside another value. "
               "With --show-secrets, the YAML of the whole stack is itself a stack file.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_JSON,
    .flags = (const struct flag[]){{.name = "show-secrets", .help = "Mask nothing"}, {0}},
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
