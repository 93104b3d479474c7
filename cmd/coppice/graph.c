#include <strings.h>

#include "load.h"
#include "plan/drawing.h"

static int run_graph(const struct cli_args *cli)
{
    const char *format = flag_value(cli, "format");
    bool json = flag_given(cli, "json"), mermaid = format && strcasecmp(format, "mermaid") == 0;
    if (format && json)
        return fail(EXIT_USAGE, "give either --format or --json");
    if (format && !mermaid && strcasecmp(format, "dot") != 0)
        return fail(EXIT_USAGE, "unknown format '%s'; use dot or mermaid", format);

    AUTO(stack_release) struct stack stack = {0};
    int code = load_stack(cli, &stack);
    if (code != EXIT_DONE)
        return code;
    bool complete = json || flag_given(cli, "all-edges");
    AUTO(drawing_release)
    struct drawing drawing = flag_given(cli, "tree") ? drawing_of_tree(stack.plan, complete)
                                                     : drawing_of_graph(stack.plan, complete);
    if (json)
        drawing_write_json(&drawing, stdout);
    else if (mermaid)
        drawing_write_mermaid(&drawing, stdout);
    else
        drawing_write_dot(&drawing, stdout);
    return EXIT_DONE;
}

const struct command command_graph = {
    .name = "graph",
    .summary = "Draw the dependency graph, or the supervision tree",
    .details =
        "An arrow leads from a service to what it waits for, and each domain is a cluster. Past 30 edges, "
        "those that others imply are left out, and services with the same edges share a box.\n\n"
        "For a picture: coppice graph | dot -Tsvg > graph.svg",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_JSON,
    .flags =
        (const struct flag[]){
            {"format", 0, "dot|mermaid", COMPLETE_CHOICE, "Write for Graphviz (the default) or for Mermaid"},
            {.name = "tree", .help = "Draw the supervision tree"},
            {.name = "all-edges", .help = "Draw every edge, and every service in a box of its own"},
            {0},
        },
    .run = run_graph,
};
