/* A plan may have hundreds of thousands of nodes, nested as deep, so all of this streams and none recurses.
 * Names need no escaping. */
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "load.h"
#include "plan/start_order.h"

enum { INDENT = 3, GAP = 4, MAX_INDENT = 32, LINE_WIDTH = 100 };

static void put(const char *text)
{
    fputs_unlocked(text, stdout);
}

static int *depths_of(const struct plan *plan)
{
    int *depth = NULL;
    arrput(depth, 0);
    for (size_t i = 1; i < plan->count; i++) {
        int below_parent = depth[plan->nodes[i].parent] + 1;
        arrput(depth, below_parent < MAX_INDENT ? below_parent : MAX_INDENT);
    }
    return depth;
}

static void print_tree(const struct plan *plan)
{
    AUTO_ARRAY int *depths = depths_of(plan);
    int column = 0;
    EACH (depth, depths) {
        const struct plan_node *node = &plan->nodes[depth_index];
        int width = depth * INDENT + (int)strlen(node->name) + GAP;
        if (node->kind != NODE_SERVICE && width > column)
            column = width;
    }

    /* The tree's lines to the left of a node, and their length in bytes at each depth. */
    char margin[(MAX_INDENT + 1) * sizeof "│  "];
    size_t margin_length[MAX_INDENT + 2] = {0};
    EACH (depth, depths) {
        const struct plan_node *node = &plan->nodes[depth_index];
        if (depth > 0) {
            bool has_more = node->end < plan->nodes[node->parent].end;
            fwrite_unlocked(margin, 1, margin_length[depth], stdout);
            put(has_more ? "├─ " : "└─ ");
            const char *end = stpcpy(margin + margin_length[depth], has_more ? "│  " : "   ");
            margin_length[depth + 1] = (size_t)(end - margin);
        }
        put(node->name);
        if (node->kind != NODE_SERVICE)
            printf("%*s%s", column - depth * INDENT - (int)strlen(node->name), "", plan_strategy_name(node));
        if (node->kind == NODE_POOL && !node->entry->service->is_template)
            printf(" × %d", plan_instances(node));
        put("\n");
    }
}

static void print_waves(const struct plan *plan, const struct start_order *start_order)
{
    int digits = snprintf(NULL, 0, "%td", arrlen(start_order->waves));
    put(start_order->waves ? "\n" : "");
    EACH (wave, start_order->waves) {
        int margin = printf("wave %*td:", digits, wave_index + 1), column = margin;
        EACH (index, wave) {
            const struct plan_node *node = &plan->nodes[index];
            int width = (int)strlen(node->name) + 2;
            if (column > margin && column + width > LINE_WIDTH)
                column = printf("\n%*s", margin, "") - 1;
            put(" ");
            put(node->name);
            column += width + (node->kind == NODE_POOL ? printf(" × %d", plan_instances(node)) : 0);
            put(index_index + 1 < arrlen(wave) ? "," : "\n");
        }
    }
}

static void print_json_name(const struct plan_node *node, int instance)
{
    put("\"");
    put(node->name);
    if (instance)
        printf("@%d", instance);
    put("\"");
}

static void print_json_names(const struct plan *plan, const int *nodes)
{
    put("[");
    EACH (index, nodes) {
        const struct plan_node *node = &plan->nodes[index];
        for (int instance = 1; instance <= plan_instances(node); instance++) {
            put(index_index > 0 || instance > 1 ? "," : "");
            print_json_name(node, node->kind == NODE_POOL ? instance : 0);
        }
    }
    put("]");
}

static void print_json_service(const struct plan_node *node, int instance)
{
    put("{\"name\":");
    print_json_name(node, instance);
    put(",\"restart\":\"");
    put(restart_names[node->entry->restart]);
    put("\"}");
}

static void open_json_supervisor(const struct plan *plan, const struct plan_node *node)
{
    struct intensity limit = plan_limit(plan, node, node->kind == NODE_POOL ? node->entry->service : NULL);
    printf("{\"name\":\"%s\",\"strategy\":\"%s\",\"max_restarts\":%d,\"max_seconds\":%.15g,\"children\":[",
           node->name, plan_strategy_name(node), limit.max_restarts, (double)limit.window / 1000);
    for (int instance = 1; instance <= plan_instances(node); instance++) {
        put(instance > 1 ? "," : "");
        print_json_service(node, instance);
    }
}

static void print_json(const struct plan *plan, const struct start_order *start_order)
{
    put("{\"order\":");
    print_json_names(plan, start_order->sequence);
    put(",\"waves\":[");
    EACH (wave, start_order->waves) {
        put(wave_index > 0 ? "," : "");
        print_json_names(plan, wave);
    }
    put("],\"tree\":");
    for (int i = 0; i < (int)plan->count; i++) {
        const struct plan_node *node = &plan->nodes[i];
        put(node->parent != i - 1 ? "," : "");
        if (node->kind == NODE_SERVICE)
            print_json_service(node, 0);
        else
            open_json_supervisor(plan, node);
        for (int above = i; above != UNSET && plan->nodes[above].end == i + 1;
             above = plan->nodes[above].parent)
            put(plan->nodes[above].kind == NODE_SERVICE ? "" : "]}");
    }
    put("}\n");
}

static int run_plan(const struct cli_args *cli)
{
    AUTO(stack_release) struct stack stack = {0};
    int code = load_stack(cli, &stack);
    if (code != EXIT_DONE)
        return code;
    AUTO(start_order_release) struct start_order start_order = start_order_compute(stack.plan);
    if (flag_given(cli, "json")) {
        print_json(stack.plan, &start_order);
    } else {
        print_tree(stack.plan);
        print_waves(stack.plan, &start_order);
    }
    return EXIT_DONE;
}

const struct command command_plan = {
    .name = "plan",
    .summary = "Show the supervision tree, and the waves in which services start",
    .details =
        "A service is in the wave after the last of those that it waits for. Waves are no barriers: each "
        "service starts as soon as its own dependencies are ready.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_JSON,
    .run = run_plan,
};
