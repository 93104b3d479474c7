#include "run/explain.h"

#include "control/protocol.h"
#include "run/unit.h"

enum { LINES_QUOTED = 10 };

struct node *last_to_fail(struct node *top)
{
    struct node *found = top;
    unsigned long latest = 0;
    EACH_IN_SUBTREE (node, top) {
        const struct unit *unit = node->user;
        if (unit && unit->last_exit && unit->exit_number > latest) {
            found = node;
            latest = unit->exit_number;
        }
    }
    return found;
}

void explain_last_exit(const struct node *node, struct text *out)
{
    const struct unit *unit = node->user;
    if (unit && unit->last_exit)
        text_printf(out, "%s %s", node->name, unit->last_exit);
    else if (unit && unit->was_cut_short && !node->desired.hold)
        text_printf(out, "%s was stopped in the middle of its run", node->name);
    else
        text_printf(out, "%s is %s", node->name,
                    node->desired.hold ? "held down by 'stop'" : state_names[node_state(node)]);
}

void explain_failure(struct node *node, struct text *out)
{
    if (!node) {
        text_add_string(out, "it did not start");
        return;
    }
    node = last_to_fail(node);
    explain_last_exit(node, out);
    const struct unit *unit = node->user;
    if (unit && unit->last_exit && unit->last_slot->capture.tail.length) {
        text_add_string(out, "; its last lines:");
        capture_quote(&unit->last_slot->capture, LINES_QUOTED, "\n    ", out);
    }
}

json_t *explain_last_lines(const struct node *node)
{
    const struct unit *unit = node->user;
    AUTO_TEXT struct text quoted = {0};
    capture_quote(&unit->last_slot->capture, LINES_QUOTED, "\n", &quoted);
    json_t *lines = json_array();
    for (char *rest = quoted.length ? quoted.bytes + 1 : NULL; rest;)
        json_array_append_new(lines, json_text(strsep(&rest, "\n")));
    return lines;
}

void explain_not_up(struct node *node, struct node *cause, struct text *out)
{
    if (node && cause && node != cause)
        text_printf(out, "%s is not up, because ", node->name);
    explain_failure(cause ? cause : node, out);
}

void explain_limit(const struct node *node, struct text *out)
{
    struct intensity limit = node_limit(node);
    text_printf(out, "%d restart%s in %s", limit.max_restarts, limit.max_restarts == 1 ? "" : "s",
                duration_format(limit.window).text);
}

void explain_escalation(struct node *culprit, struct text *out)
{
    text_add_string(out, "the stack gave up, by this chain:\n  ");
    explain_last_exit(culprit, out);
    for (const struct node *child = culprit; child->parent; child = child->parent) {
        text_printf(out, "\n  %s gave up on %s, past the limit of ", child->parent->name, child->name);
        explain_limit(child, out);
    }
    text_add_string(out, "\n");
    explain_failure(culprit, out);
}
