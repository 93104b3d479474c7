/* A deep copy of a core, for forecasts. Each structure is copied whole, and then its pointers are replaced.
 */
#include "core/state.h"

#include <string.h>

static void *duplicate(const void *source, size_t size)
{
    return memcpy(xrealloc(NULL, size), source, size);
}

/* Replaces a growing array by a copy of it. */
#define COPY_ARRAY(array)                                                                                    \
    do {                                                                                                     \
        __typeof__(array) original = (array);                                                                \
        (array) = NULL;                                                                                      \
        if (arrlen(original) > 0)                                                                            \
            memcpy(arraddnptr(array, arrlen(original)), original, arrlen(original) * sizeof *original);      \
    } while (0)

static struct node *twin(const struct core *copy, const struct node *node)
{
    return node ? copy->nodes[node->index] : NULL;
}

static void copy_nodes(const struct core *copy, struct node ***nodes)
{
    COPY_ARRAY(*nodes);
    EACH (node, *nodes)
        (*nodes)[node_index] = twin(copy, node);
}

static void copy_edges(const struct core *copy, struct edge **edges)
{
    COPY_ARRAY(*edges);
    EACH (edge, *edges)
        (*edges)[edge_index].node = twin(copy, edge.node);
}

/* The first member makes the copy, for all of them. */
static void copy_transaction(const struct core *copy, const struct node *original)
{
    struct transaction *transaction = original->pending.transaction;
    if (!transaction || transaction->members[0] != original)
        return;
    transaction = duplicate(transaction, sizeof *transaction);
    copy_nodes(copy, &transaction->members);
    EACH (member, transaction->members)
        member->pending.transaction = transaction;
}

static void copy_ordering(const struct core *copy, struct ordering **ordering)
{
    if (!*ordering)
        return;
    *ordering = duplicate(*ordering, sizeof **ordering);
    copy_nodes(copy, &(*ordering)->start_after);
    copy_nodes(copy, &(*ordering)->stop_after);
    copy_nodes(copy, &(*ordering)->stalled);
}

static void copy_parts(const struct core *copy, struct node *node)
{
    struct node **links[] = {&node->parent,
                             &node->children,
                             &node->prev,
                             &node->next,
                             &node->wait.blocker,
                             &node->wait.waiters,
                             &node->wait.previous_waiter,
                             &node->wait.next_waiter};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        *links[i] = twin(copy, *links[i]);
    node->user = NULL;
    node->def.outermost_group = twin(copy, node->def.outermost_group);
    COPY_ARRAY(node->def.args);
    EACH (arg, node->def.args)
        node->def.args[arg_index] = xstrdup(arg);
    copy_edges(copy, &node->def.needs);
    copy_edges(copy, &node->def.dependents);
    copy_ordering(copy, &node->pending.ordering);
    COPY_ARRAY(node->limits.history);
    COPY_ARRAY(node->limits.own_history);
}

static void copy_rollout(const struct core *copy, struct rollout *rollout)
{
    COPY_ARRAY(rollout->steps);
    EACH (step, rollout->steps)
        rollout->steps[step_index].node = twin(copy, step.node);
    copy_nodes(copy, &rollout->awaited);
    copy_nodes(copy, &rollout->retiring);
}

static void copy_requests(struct core *copy)
{
    COPY_ARRAY(copy->requests);
    EACH (original, copy->requests) {
        struct request *request = copy->requests[original_index] = duplicate(original, sizeof *original);
        copy_nodes(copy, &request->nodes);
        copy_rollout(copy, &request->rollout);
        if (copy->next_reload.request == original)
            copy->next_reload.request = request;
        if (copy->reload.request == original)
            copy->reload.request = request;
    }
}

struct core *core_copy(const struct core *core)
{
    struct core *copy = duplicate(core, sizeof *core);
    copy->by_name = NULL;
    COPY_ARRAY(copy->nodes);
    EACH (original, core->nodes) {
        struct node *node = duplicate(original, sizeof *original + strlen(original->name) + 1);
        copy->nodes[original_index] = node;
        if (!node->def.is_removed)
            shput(copy->by_name, node->name, node);
    }
    EACH (original, core->nodes) {
        copy_parts(copy, twin(copy, original));
        copy_transaction(copy, original);
    }
    copy->root = twin(copy, core->root);
    copy_nodes(copy, &copy->exit_with);
    copy_nodes(copy, &copy->removed);
    copy_nodes(copy, &copy->queue);
    copy_nodes(copy, &copy->timers);
    copy_nodes(copy, &copy->reload.frozen);
    copy_nodes(copy, &copy->reload.rewired);
    copy_nodes(copy, &copy->reload.retyped);
    copy_nodes(copy, &copy->deploy.dropped);
    copy_requests(copy);
    copy->actions = copy->starts = NULL;
    copy->actions_head = 0;
    return copy;
}
