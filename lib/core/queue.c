#include "core/queue.h"

#include <stdlib.h>

static int compare_tree_order(const void *left, const void *right)
{
    const struct node *a = ((const struct action *)left)->node, *b = ((const struct action *)right)->node;
    if (a->parent != b->parent) { /* an instance stands where its pool does */
        a = node_is_instance(a) ? a->parent : a;
        b = node_is_instance(b) ? b->parent : b;
    }
    return a->def.position < b->def.position ? -1 : 1;
}

/* Services that become free to start together do so in the tree's order, whichever was woken first. */
static void flush_starts(struct core *core)
{
    if (core->starts)
        qsort(core->starts, arrlen(core->starts), sizeof *core->starts, compare_tree_order);
    EACH (start, core->starts)
        arrput(core->actions, start);
    arrfree(core->starts);
}

void emit(struct core *core, struct action action)
{
    action.cause = core->cause;
    if (action.kind == ACTION_START) {
        arrput(core->starts, action);
        return;
    }
    /* Periodic work is up at once, so it must come before the starts, which may depend on it. */
    if (action.kind != ACTION_SAVE && action.kind != ACTION_SCHEDULED)
        flush_starts(core);
    arrput(core->actions, action);
}

void enqueue(struct core *core, struct node *node)
{
    if (!node->is_queued) {
        node->is_queued = true;
        arrput(core->queue, node);
    }
}

struct node *dequeue(struct core *core)
{
    while (core->queue_head < arrlen(core->queue)) {
        struct node *node = core->queue[core->queue_head++];
        node->is_queued = false;
        if (node->def.is_removed)
            continue;
        if (!node->has_save_queued)
            emit(core, (struct action){.kind = ACTION_SAVE, .node = node});
        node->has_save_queued = true;
        return node;
    }
    flush_starts(core);
    arrfree(core->queue);
    core->queue_head = 0;
    return NULL;
}

bool take_action(struct core *core, struct action *out)
{
    while (core->actions_head < arrlen(core->actions)) {
        *out = core->actions[core->actions_head++];
        if (out->kind == ACTION_STOP && out->invocation != out->node->actual.invocation &&
            out->invocation != out->node->actual.previous.invocation)
            continue; /* it has exited since its fault */
        if (out->kind != ACTION_SAVE)
            return true;
        out->node->has_save_queued = false;
        if (!out->node->def.is_removed)
            return true;
    }
    arrfree(core->actions);
    core->actions_head = 0;
    return false;
}
