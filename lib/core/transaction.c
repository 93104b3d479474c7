#include "core/transaction.h"

#include "core/limits.h"
#include "core/periodic.h"
#include "core/progress.h"
#include "core/queue.h"

#include <stdlib.h>

static struct ordering *ordering_of(struct node *node)
{
    if (!node->pending.ordering)
        node->pending.ordering = xcalloc(1, sizeof *node->pending.ordering);
    return node->pending.ordering;
}

static void put_in_order(struct node *first, struct node *second)
{
    arrput(ordering_of(second)->start_after, node_pin(first));
    arrput(ordering_of(first)->stop_after, node_pin(second));
}

static int compare_siblings(const void *left, const void *right)
{
    const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
    if (a->parent != b->parent)
        return a->parent->def.position < b->parent->def.position ? -1 : 1;
    return a->def.position < b->def.position ? -1 : 1;
}

void ordering_impose(struct core *core, struct node **nodes)
{
    AUTO_SET struct node_set covered = {0};
    AUTO_ARRAY struct node **serial = NULL;
    scans_invalidate(core);
    EACH (node, nodes)
        for (struct node *level = node; level && node_set_add(&covered, level);)
            level = level->parent;
    EACH (node, covered.nodes) {
        if (node->pending.ordering) /* or each round of a crash loop would add to them */
            node_unpin_all(&node->pending.ordering->stalled);
        EACH (edge, node->def.needs)
            if (edge.kind == EDGE_AFTER && node_set_has(&covered, edge.node))
                put_in_order(edge.node, node);
        if (node->parent && node->parent->def.rules.is_serial)
            arrput(serial, node);
    }
    if (serial)
        qsort(serial, arrlen(serial), sizeof *serial, compare_siblings);
    for (ptrdiff_t i = 1; i < arrlen(serial); i++)
        if (serial[i - 1]->parent == serial[i]->parent)
            put_in_order(serial[i - 1], serial[i]);
}

static bool has_stop_due(const struct node *node)
{
    return node->wait.has_stop_due;
}

/* A stalled node does not count: order is not worth waiting out a delay for. */
static bool is_starting(const struct node *node)
{
    return node->wait.progress >= PROGRESS_RETRYING;
}

/* Drops from the list those that do not block. The stalled ones go to `stalled`, unless that is NULL. */
static struct node *first_blocking(struct node ***list, bool (*blocks)(const struct node *),
                                   struct node ***stalled)
{
    while (arrlen(*list) > 0) {
        if (blocks(arrlast(*list)))
            return arrlast(*list);
        struct node *dropped = arrpop(*list);
        if (stalled && dropped->wait.progress == PROGRESS_STALLED)
            arrput(*stalled, dropped);
        else
            node_unpin(dropped);
    }
    arrfree(*list);
    return NULL;
}

struct node *ordering_stop_blocker(struct node *node)
{
    struct ordering *ordering = node->pending.ordering;
    return ordering ? first_blocking(&ordering->stop_after, has_stop_due, NULL) : NULL;
}

struct node *ordering_start_blocker(struct node *node)
{
    struct ordering *ordering = node->pending.ordering;
    return ordering ? first_blocking(&ordering->start_after, is_starting, &ordering->stalled) : NULL;
}

struct node *ordering_returning_blocker(struct node *node)
{
    struct ordering *ordering = node->pending.ordering;
    return ordering ? first_blocking(&ordering->stalled, is_starting, NULL) : NULL;
}

void ordering_release(struct node *node)
{
    struct ordering *ordering = node->pending.ordering;
    if (!ordering)
        return;
    node_unpin_all(&ordering->start_after);
    node_unpin_all(&ordering->stop_after);
    node_unpin_all(&ordering->stalled);
    free(ordering);
    node->pending.ordering = NULL;
}

static void join(struct transaction *transaction, struct node *node)
{
    node->pending.transaction = transaction;
    arrput(transaction->members, node_pin(node));
}

static struct transaction *merge(struct transaction *one, struct transaction *other)
{
    if (!one || !other || one == other)
        return one ? one : other;
    bool one_is_larger = arrlen(one->members) >= arrlen(other->members);
    struct transaction *larger = one_is_larger ? one : other, *smaller = one_is_larger ? other : one;
    EACH (member, smaller->members) {
        member->pending.transaction = larger;
        arrput(larger->members, member);
    }
    larger->stops_left += smaller->stops_left;
    arrfree(smaller->members);
    free(smaller);
    return larger;
}

/* Nothing may start below a supervisor that is terminating. */
static struct transaction *merge_with_terminating(struct transaction *transaction, const struct node *node,
                                                  struct node_set *seen)
{
    transaction = merge(transaction, node->pending.termination ? node->pending.transaction : NULL);
    for (struct node *level = node->parent; level && node_set_add(seen, level); level = level->parent)
        if (level->pending.termination)
            transaction = merge(transaction, level->pending.transaction);
    return transaction;
}

void transaction_begin(struct core *core, struct node **nodes)
{
    if (arrlen(nodes) == 0)
        return;
    AUTO_SET struct node_set ancestors = {0};
    struct transaction *transaction = xcalloc(1, sizeof *transaction);
    EACH (node, nodes) {
        if (node->pending.transaction)
            transaction = merge(transaction, node->pending.transaction);
        else
            join(transaction, node);
        if (core->terminating)
            transaction = merge_with_terminating(transaction, node, &ancestors);
        transaction->stops_left += !node->pending.stop_due;
        node->pending.stop_due = node->pending.start_due = true;
        pending_set_cause(core, node);
        pending_set_termination(core, node, TERMINATION_NONE);
        limits_end_uptime(core, node);
        periodic_disarm(core, node);
        progress_set(core, node, PROGRESS_BUSY);
        enqueue(core, node);
    }
    ordering_impose(core, nodes);
}

void transaction_begin_one(struct core *core, struct node *node)
{
    AUTO_ARRAY struct node **nodes = NULL;
    arrput(nodes, node);
    transaction_begin(core, nodes);
}

void transaction_begin_reach(struct core *core, const struct reach *reach)
{
    reach_announce(core, reach);
    transaction_begin(core, reach->set.nodes);
}

static void transaction_free(struct transaction *transaction)
{
    EACH (member, transaction->members)
        member->pending.transaction = NULL;
    node_unpin_all(&transaction->members);
    free(transaction);
}

struct node **transaction_stopped(struct core *core, struct node *node)
{
    struct transaction *transaction = node->pending.transaction;
    node->pending.stop_due = false;
    if (--transaction->stops_left > 0)
        return NULL;
    struct node **members = NULL;
    EACH (member, transaction->members) {
        enqueue(core, member);
        arrput(members, member);
    }
    transaction_free(transaction);
    return members;
}

void transaction_follow(struct node **members, struct node **leaders)
{
    struct transaction *sequel = NULL;
    EACH (leader, leaders)
        sequel = merge(sequel, leader->pending.transaction);
    EACH (member, members)
        if (sequel && !member->pending.transaction)
            join(sequel, member);
}

void transaction_started(struct node *node)
{
    node->pending.start_due = false;
}

void transaction_release(struct node *node)
{
    if (node->pending.transaction)
        transaction_free(node->pending.transaction);
    ordering_release(node);
}

void pending_set_termination(struct core *core, struct node *supervisor, enum termination termination)
{
    core->terminating +=
        (termination != TERMINATION_NONE) - (supervisor->pending.termination != TERMINATION_NONE);
    supervisor->pending.termination = termination;
}

void pending_set_cause(const struct core *core, struct node *node)
{
    node->pending.cause = core->cause;
}

void pending_set_frozen(struct core *core, struct node *node, bool is_frozen)
{
    node->pending.is_frozen = is_frozen;
    enqueue(core, node);
}

void pending_set_deferred(struct core *core, struct node *node, bool is_deferred)
{
    node->pending.is_deferred = is_deferred;
    enqueue(core, node);
}

void pending_restore(struct node *node, bool was_due)
{
    node->pending.start_due = was_due;
}
