#include <ctype.h>

#include "base/containers.h"
#include "plan/drawing.h"

#define IMPLIED_CAPTION "An arrow leads to a dependency; %zu that others imply are not drawn."

static const struct {
    const char *dot, *mermaid;
} arrow_styles[LINK_COUNT] = {
    [LINK_DEPENDS_ON] = {"", "-->"},
    [LINK_NO_RESTART] = {"style=dashed, arrowhead=empty, label=\"no restart\"", "-.->|no restart|"},
    [LINK_AFTER] = {"style=dashed, label=\"after\"", "-.->|after|"},
    [LINK_LISTED_ORDER] = {"style=dotted, label=\"listed after\"", "-.->|listed after|"},
    [LINK_SHARES_STATE] = {"style=bold, dir=none, color=\"#b45309\", label=\"shares state\"",
                           "===|shares state|"},
    [LINK_CONTAINS] = {"dir=none", "---"},
};

static bool is_supervisor(const struct plan_node *node)
{
    return node->kind != NODE_SERVICE && node->kind != NODE_POOL;
}

typedef void name_writer(const char *name, FILE *out);

static void write_label(const struct drawing *drawing, int index, name_writer *write_name,
                        const char *line_break, FILE *out)
{
    const struct plan_node *node = &drawing->plan->nodes[index];
    write_name(node->name, out);
    if (node->kind == NODE_POOL && node->entry->service->is_template)
        fputs(" (template)", out);
    else if (node->kind == NODE_POOL)
        fprintf(out, " × %d", plan_instances(node));
    else if (node->kind != NODE_SERVICE && drawing->is_tree)
        fprintf(out, "%s%s", line_break, plan_strategy_name(node));
    else if (node->kind == NODE_GROUP || node->kind == NODE_SHARED)
        fprintf(out, " (%s)", plan_strategy_name(node));
    while ((index = drawing->next_in_box[index]) != UNSET) {
        fputs(line_break, out);
        write_name(drawing->plan->nodes[index].name, out);
    }
}

/* Within quotes, no character of a name means anything to Graphviz. */
static void write_dot_name(const char *name, FILE *out)
{
    fputs(name, out);
}

static void write_dot_shape(const struct drawing *drawing, struct shape shape, FILE *out)
{
    const struct plan_node *node = &drawing->plan->nodes[shape.node];
    bool is_list = drawing->next_in_box[shape.node] != UNSET;
    if (shape.kind == SHAPE_CLOSE_CLUSTER) {
        fputs("  }\n", out);
    } else if (shape.kind == SHAPE_OPEN_CLUSTER) {
        fprintf(out, "  subgraph \"cluster_%s\" {\n  label=\"", node->name);
        write_label(drawing, shape.node, write_dot_name, "", out);
        fprintf(out, "\"; fillcolor=\"%s\";\n", node->kind == NODE_DOMAIN ? "#f6f8f4" : "#fdf6e3");
        /* An edge cannot end at a cluster, only be cut off at its border. */
        if (node->kind == NODE_GROUP)
            fprintf(out, "    \"%s\" [shape=point, style=invis, width=0];\n", node->name);
    } else if (node->kind == NODE_SERVICE && !is_list) {
        fprintf(out, "    \"%s\";\n", node->name);
    } else {
        fprintf(out, "    \"%s\" [label=\"", node->name);
        write_label(drawing, shape.node, write_dot_name, is_list ? "\\l" : "\\n", out);
        fputs(is_list               ? "\\l\", style=filled];\n"
              : is_supervisor(node) ? "\", fillcolor=\"#dcebd5\"];\n"
                                    : "\"];\n",
              out);
    }
}

static void write_dot_arrow(const struct drawing *drawing, struct arrow arrow, FILE *out)
{
    const struct plan_node *from = &drawing->plan->nodes[arrow.from], *to = &drawing->plan->nodes[arrow.to];
    fprintf(out, "  \"%s\" -> \"%s\"", from->name, to->name);
    if (*arrow_styles[arrow.kind].dot)
        fprintf(out, " [%s]", arrow_styles[arrow.kind].dot);
    if (arrow.place)
        fprintf(out, " [label=%d]", arrow.place);
    if (!drawing->is_tree && from->kind == NODE_GROUP)
        fprintf(out, " [ltail=\"cluster_%s\"]", from->name);
    if (!drawing->is_tree && to->kind == NODE_GROUP)
        fprintf(out, " [lhead=\"cluster_%s\"]", to->name);
    fputs(";\n", out);
}

void drawing_write_dot(const struct drawing *drawing, FILE *out)
{
    fputs("digraph coppice {\n"
          "  graph [rankdir=LR, compound=true, nodesep=0.18, ranksep=0.55, pad=0.15, fontname=Helvetica, "
          "fontsize=11,\n"
          "         fontcolor=\"#57606a\", labeljust=l, style=\"rounded,filled\", color=\"#c5d1bf\", "
          "fillcolor=white];\n"
          "  node [shape=box, style=\"rounded,filled\", color=\"#3f6b35\", fillcolor=white, "
          "fontname=Helvetica,\n"
          "        fontsize=12, height=0.32];\n"
          "  edge [color=\"#57606a\", fontcolor=\"#57606a\", fontname=Helvetica, fontsize=10, "
          "arrowsize=0.7];\n",
          out);
    if (drawing->is_tree)
        fputs("  rankdir=TB; ordering=out; ranksep=0.25;\n", out);
    EACH (shape, drawing->shapes)
        write_dot_shape(drawing, shape, out);
    EACH (arrow, drawing->arrows)
        write_dot_arrow(drawing, arrow, out);
    if (drawing->implied)
        fprintf(out, "  label=\"" IMPLIED_CAPTION "\";\n", drawing->implied);
    fputs("}\n", out);
}

/* Mermaid reads a label as Markdown, in which _a_ is emphasis, 1. a list and www.a a link. */
static void write_mermaid_name(const char *name, FILE *out)
{
    for (const char *at = name; *at; at++) {
        bool within_word = at > name && isalnum(at[-1]) && isalnum(at[1]);
        bool starts_link = *at == '.' && at - name >= 3 && strncmp(at - 3, "www", 3) == 0;
        if (((*at == '_' || *at == '.') && !within_word) || starts_link)
            fprintf(out, "#%d;", *at);
        else
            fputc(*at, out);
    }
}

/* Shapes go by number, since a name may be a keyword, as `end` is. */
void drawing_write_mermaid(const struct drawing *drawing, FILE *out)
{
    fputs(drawing->is_tree ? "flowchart TB\n" : "flowchart LR\n", out);
    if (drawing->implied)
        fprintf(out, "  %%%% " IMPLIED_CAPTION "\n", drawing->implied);
    EACH (shape, drawing->shapes) {
        if (shape.kind == SHAPE_CLOSE_CLUSTER) {
            fputs("  end\n", out);
            continue;
        }
        bool rounded = shape.kind == SHAPE_BOX && !is_supervisor(&drawing->plan->nodes[shape.node]);
        fprintf(out, "  %s n%d%s\"", shape.kind == SHAPE_BOX ? " " : "subgraph", shape.node,
                rounded ? "(" : "[");
        write_label(drawing, shape.node, write_mermaid_name, "<br>", out);
        fputs(rounded ? "\")\n" : "\"]\n", out);
    }
    EACH (arrow, drawing->arrows) {
        fprintf(out, "  n%d %s", arrow.from, arrow_styles[arrow.kind].mermaid);
        if (arrow.place)
            fprintf(out, "|%d|", arrow.place);
        fprintf(out, " n%d\n", arrow.to);
    }
}

static const char *const kind_names[] = {
    [NODE_SERVICE] = "service",   [NODE_POOL] = "pool",   [NODE_GROUP] = "group",
    [NODE_SHARED] = "shared",     [NODE_ROOT] = "root",   [NODE_DOMAIN] = "domain",
    [NODE_BRANCHES] = "branches", [NODE_CHAIN] = "chain",
};

void drawing_write_json(const struct drawing *drawing, FILE *out)
{
    const struct plan_node *nodes = drawing->plan->nodes;
    AUTO_ARRAY int *clusters = NULL;
    fputs("{\"nodes\":[", out);
    EACH (shape, drawing->shapes) {
        if (shape.kind == SHAPE_CLOSE_CLUSTER) {
            (void)arrpop(clusters);
            continue;
        }
        fprintf(out, "%s{\"name\":\"%s\",\"kind\":\"%s\"", shape_index ? "," : "", nodes[shape.node].name,
                kind_names[nodes[shape.node].kind]);
        if (arrlen(clusters))
            fprintf(out, ",\"in\":\"%s\"", nodes[arrlast(clusters)].name);
        fputs("}", out);
        if (shape.kind == SHAPE_OPEN_CLUSTER)
            arrput(clusters, shape.node);
    }
    fputs("],\"edges\":[", out);
    EACH (arrow, drawing->arrows)
        fprintf(out, "%s{\"from\":\"%s\",\"to\":\"%s\",\"kind\":\"%s\"%s}", arrow_index ? "," : "",
                nodes[arrow.from].name, nodes[arrow.to].name, link_names[arrow.kind],
                arrow.kind == LINK_NO_RESTART ? ",\"restart\":false" : "");
    fputs("]}\n", out);
}
