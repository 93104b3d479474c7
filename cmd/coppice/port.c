#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/instance_name.h"
#include "base/suggest.h"

/* A service with instances stands for its first. */
static const json_t *find_row(const json_t *status, const char *name, struct suggestion *nearest)
{
    size_t index;
    const json_t *row;
    json_array_foreach (json_object_get(status, "services"), index, row) {
        const char *own = json_get_string(row, "name");
        if (is_or_is_instance_of(own, name))
            return row;
        suggestion_offer(nearest, own);
    }
    return NULL;
}

static int fail_without_port(const json_t *row, const char *name, const char *port)
{
    if (!port)
        return fail(EXIT_USAGE, "'%s' has no TCP port under 'ports' or 'listen'", name);
    AUTO_TEXT struct text names = {0};
    json_t *named = json_object_get(row, "named_ports");
    for (void *each = json_object_iter(named); each; each = json_object_iter_next(named, each))
        text_printf(&names, "%s%s", names.length ? ", " : "; it has ", json_object_iter_key(each));
    return fail(EXIT_USAGE, "'%s' has no port named '%s'%s", name, port, text_string(&names));
}

static int run(const struct cli_args *cli)
{
    const char *name = cli->args[0], *port = cli->args[1];
    AUTO_JSON json_t *status = NULL;
    int code = ask(cli, json_pack("{ss}", "op", "status"), &status);
    if (code)
        return code;
    struct suggestion nearest = {.typed = name};
    const json_t *row = find_row(status, name, &nearest);
    AUTO_FREE char *advice = did_you_mean(nearest.best);
    if (!row)
        return fail_as(EXIT_USAGE, "not_found", "there is no service '%s'%s", name, advice);

    const json_t *number = port ? json_object_get(json_object_get(row, "named_ports"), port)
                                : json_array_get(json_object_get(row, "ports"), 0);
    if (!number)
        return fail_without_port(row, name, port);
    printf(flag_given(cli, "json") ? "{\"port\":%lld}\n" : "%lld\n", json_integer_value(number));
    return EXIT_DONE;
}

const struct command command_port = {
    .name = "port",
    .usage = "NAME [PORT]",
    .summary = "Print the number of a service's first, or named, port",
    .details = "It asks the running stack, so it knows the automatic ports. For a service with instances it "
               "is that of the first, unless NAME is another, such as api@2.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .min_args = 1,
    .max_args = 2,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
