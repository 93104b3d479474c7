#include <jansson.h>
#include <stdio.h>

#include "ask.h"
#include "base/containers.h"
#include "control/protocol.h"
#include "load.h"
#include "plan/waits.h"

static struct link *find_chain(const struct spec *spec, unsigned kinds, int from, int to)
{
    AUTO_WAITS struct waits waits = waits_build(spec, kinds);
    return waits_chain(&waits, from, to);
}

static char *format_chain(const struct spec *spec, const struct link *chain)
{
    struct text formatted = {0};
    text_add_string(&formatted, spec->entries[chain->from].name);
    EACH (link, chain)
        text_printf(&formatted, " -> %s", spec->entries[link.to].name);
    return text_take(&formatted);
}

static void print_chain(const struct spec *spec, const struct link *chain)
{
    AUTO_FREE char *formatted = format_chain(spec, chain);
    puts(formatted);
    EACH (link, chain) {
        AUTO_FREE char *description = link_describe(spec, link);
        printf("  %s:%u:%u: %s\n", link.at->file, link.at->line, link.at->column, description);
    }
}

static void print_json(const struct spec *spec, const struct link *chain)
{
    json_t *names = json_array(), *edges = json_array();
    EACH (link, chain) {
        const char *from = spec->entries[link.from].name, *to = spec->entries[link.to].name;
        if (link_index == 0)
            json_array_append_new(names, json_string(from));
        json_array_append_new(names, json_string(to));
        json_array_append_new(edges,
                              json_pack("{s:s, s:s, s:s, s:o, s:i, s:o*}", "from", from, "to", to, "kind",
                                        link_names[link.kind], "file", json_text(link.at->file), "line",
                                        (int)link.at->line, "restart",
                                        link.kind == LINK_NO_RESTART ? json_false() : NULL));
    }
    json_auto_t *report = json_pack("{s:o, s:o}", "chain", names, "edges", edges);
    ask_print_json(report);
}

/* If the two are related in another way, by `after` or in the other direction, the error says so. */
static int explain_no_chain(const struct spec *spec, int from, int to)
{
    const char *a = spec->entries[from].name, *b = spec->entries[to].name;
    AUTO_ARRAY struct link *ordered = find_chain(spec, EVERY_EDGE, from, to);
    AUTO_ARRAY struct link *reversed = find_chain(spec, ONLY_DEPENDS_ON, to, from);
    if (!ordered && !reversed)
        return fail(EXIT_FAILED, "'%s' does not depend on '%s'", a, b);
    AUTO_FREE char *formatted = format_chain(spec, ordered ? ordered : reversed);
    return fail(EXIT_FAILED, "'%s' does not depend on '%s'; %s: %s", a, b,
                ordered ? "it only starts after it" : "it is the other way round", formatted);
}

static int run_why(const struct cli_args *cli)
{
    AUTO(stack_release) struct stack stack = {0};
    int code = load_stack(cli, &stack);
    if (code != EXIT_DONE)
        return code;
    int from = load_entry(stack.spec, cli->args[0]), to = load_entry(stack.spec, cli->args[1]);
    if (from == UNSET || to == UNSET)
        return EXIT_USAGE;

    /* A chain that carries a restart says more than a shorter one that does not. */
    AUTO_ARRAY struct link *chain = find_chain(stack.spec, ONLY_RESTARTING, from, to);
    if (!chain)
        chain = find_chain(stack.spec, ONLY_DEPENDS_ON, from, to);
    if (flag_given(cli, "json"))
        print_json(stack.spec, chain);
    else if (chain)
        print_chain(stack.spec, chain);
    return chain ? EXIT_DONE : explain_no_chain(stack.spec, from, to);
}

const struct command command_why = {
    .name = "why",
    .usage = "A B",
    .summary = "Show the chain by which A depends on B",
    .details = "Prints a shortest chain of depends_on, with the line of each edge. It has an edge with "
               "'restart: false' only if every chain has one. Exits 1 if there is none.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_JSON,
    .min_args = 2,
    .max_args = 2,
    .completion = COMPLETE_SERVICE,
    .run = run_why,
};
