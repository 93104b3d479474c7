#include "core/node.h"

#include "base/containers.h"

const char *const state_names[STATE_COUNT] = {
    [STATE_WAITING] = "waiting",   [STATE_STARTING] = "starting", [STATE_RUNNING] = "running",
    [STATE_STOPPING] = "stopping", [STATE_BACKOFF] = "backoff",   [STATE_STOPPED] = "stopped",
    [STATE_DONE] = "done",         [STATE_FAILED] = "failed",
};

struct node *node_next_skipping_children(const struct node *node, const struct node *top)
{
    while (node != top && !node->next)
        node = node->parent;
    return node == top ? NULL : node->next;
}

struct node *node_next(const struct node *node, const struct node *top)
{
    return node->children ? node->children : node_next_skipping_children(node, top);
}

const struct node *node_delayer(const struct node *node)
{
    while (node && !node_is_delayed(node))
        node = node->parent;
    return node;
}

enum state node_state(const struct node *node)
{
    static const enum state by_phase[PHASE_COUNT] = {[PHASE_STARTING] = STATE_STARTING,
                                                     [PHASE_RUNNING] = STATE_RUNNING,
                                                     [PHASE_STOPPING] = STATE_STOPPING};
    static const enum state by_outcome[OUTCOME_COUNT] = {
        [OUTCOME_NONE] = STATE_STOPPED, [OUTCOME_DONE] = STATE_DONE, [OUTCOME_FAILED] = STATE_FAILED};

    if (node_has_previous_up(node))
        return STATE_RUNNING;
    if (!node_is_down(node))
        return by_phase[node->actual.phase];
    if (!node_is_service(node) && node->pending.stop_due && node->wait.has_stop_due)
        return STATE_STOPPING;
    if (!node->desired.wanted || node->desired.halted || node->actual.outcome == OUTCOME_FAILED)
        return by_outcome[node->actual.outcome];
    if (node_delayer(node))
        return STATE_BACKOFF;
    if (node_is_service(node))
        return STATE_WAITING;
    return node->wait.progress == PROGRESS_BUSY ? STATE_STARTING : STATE_RUNNING;
}

struct node *node_root_cause(struct node *node)
{
    while (!node_is_delayed(node)) {
        /* Stops wait in the opposite direction, so following both could lead in a circle. */
        struct node *next = node->pending.stop_due ? NULL : node->wait.blocker;
        if (!next && node->wait.progress != PROGRESS_IDLE)
            for (next = node->children; next && next->wait.progress != node->wait.progress;)
                next = next->next;
        if (!next)
            break;
        node = next;
    }
    return node;
}

static struct intensity with_own_limit(struct intensity limit, const struct node *node)
{
    struct intensity own = node->def.entry->service->intensity;
    limit.max_restarts = own.max_restarts == UNSET ? limit.max_restarts : own.max_restarts;
    limit.window = own.window == UNSET ? limit.window : own.window;
    return limit;
}

struct intensity node_limit(const struct node *node)
{
    struct intensity limit = node->parent->def.policy->intensity;
    return node_is_service(node) && node->def.entry ? with_own_limit(limit, node) : limit;
}

struct intensity node_child_limit(const struct node *supervisor)
{
    struct intensity limit = supervisor->def.policy->intensity;
    return node_is_pool(supervisor) ? with_own_limit(limit, supervisor) : limit;
}

struct node *node_pin(struct node *node)
{
    node->pins++;
    return node;
}

void node_unpin(struct node *node)
{
    node->pins--;
}

void node_unpin_all(struct node ***nodes)
{
    EACH (node, *nodes)
        node_unpin(node);
    arrfree(*nodes);
}
