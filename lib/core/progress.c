#include "core/progress.h"

#include "core/actual.h"
#include "core/queue.h"

void wait_begin(struct node *node, struct node *blocker)
{
    node->wait.blocker = blocker;
    DL_APPEND2(blocker->wait.waiters, node, wait.previous_waiter, wait.next_waiter);
}

void wait_end(struct node *node)
{
    if (node->wait.blocker)
        DL_DELETE2(node->wait.blocker->wait.waiters, node, wait.previous_waiter, wait.next_waiter);
    node->wait.blocker = node->wait.previous_waiter = node->wait.next_waiter = NULL;
}

void wake_waiters(struct core *core, struct node *node)
{
    while (node->wait.waiters) {
        enqueue(core, node->wait.waiters);
        wait_end(node->wait.waiters);
    }
}

static void count_in_parent(struct node *node, int sign)
{
    if (!node->parent)
        return;
    struct wait *parent = &node->parent->wait;
    parent->children_at[node->wait.progress] += node->wait.progress == PROGRESS_IDLE ? 0 : sign;
    parent->children_stopping += node->wait.has_stop_due ? sign : 0;
    parent->instances_ready += node->wait.standing == STANDING_READY ? sign : 0;
    parent->instances_starting += node->wait.standing == STANDING_STARTING ? sign : 0;
}

static enum standing standing_of(const struct node *node)
{
    if (!node_is_instance(node))
        return STANDING_OTHER;
    if (node->wait.own == PROGRESS_BUSY && !node->actual.is_recovering)
        return STANDING_STARTING;
    return node->wait.own == PROGRESS_IDLE && node_is_up(node) ? STANDING_READY : STANDING_OTHER;
}

static enum progress highest_progress(const struct core *core, const struct node *node)
{
    /* After boot, nobody waits for an instance that is failing while another is ready. */
    if (core->stage == STAGE_RUNNING && node->wait.instances_ready && !node->wait.instances_starting)
        return node->wait.own;
    enum progress progress = PROGRESS_BUSY;
    while (progress > node->wait.own && node->wait.children_at[progress] == 0)
        progress--;
    return progress;
}

void progress_set(struct core *core, struct node *node, enum progress own)
{
    node->wait.own = own;
    for (; node; node = node->parent) {
        enum progress progress = highest_progress(core, node);
        enum standing standing = standing_of(node);
        bool has_stop_due = node->pending.stop_due || node->wait.children_stopping > 0;
        if (progress == node->wait.progress && has_stop_due == node->wait.has_stop_due &&
            standing == node->wait.standing)
            return;
        /* An instance that was not waited for may be so again, although no transaction begins. */
        if (node_is_pool(node) && node->wait.progress == PROGRESS_IDLE && progress != PROGRESS_IDLE)
            scans_invalidate(core);
        count_in_parent(node, -1);
        node->wait.progress = progress;
        node->wait.standing = standing;
        node->wait.has_stop_due = has_stop_due;
        count_in_parent(node, +1);
        wake_waiters(core, node);
        if (!node_is_service(node) && progress == PROGRESS_IDLE)
            actual_ready(core, node);
    }
}

void progress_detach(struct node *node)
{
    wait_end(node);
    node->wait = (struct wait){.own = node->wait.own, .waiters = node->wait.waiters};
}

static struct wait *resume_scan(const struct core *core, struct node *node)
{
    struct wait *wait = &node->wait;
    if (wait->scan_generation != core->scan_generation) {
        wait->scan_generation = core->scan_generation;
        wait->needs_scanned = wait->dependents_scanned = 0;
        wait->may_start = wait->may_stop = false;
    }
    return wait;
}

struct node *blocking_dependency(const struct core *core, struct node *node)
{
    for (struct wait *wait = resume_scan(core, node); wait->needs_scanned < arrlenu(node->def.needs);
         wait->needs_scanned++) {
        struct edge edge = node->def.needs[wait->needs_scanned];
        if (edge.kind != EDGE_AFTER && edge.node->wait.progress != PROGRESS_IDLE)
            return edge.node;
    }
    return NULL;
}

struct node *blocking_dependent(const struct core *core, struct node *node)
{
    for (struct wait *wait = resume_scan(core, node);
         wait->dependents_scanned < arrlenu(node->def.dependents); wait->dependents_scanned++) {
        struct node *dependent = node->def.dependents[wait->dependents_scanned].node;
        if (dependent->wait.has_stop_due)
            return dependent;
    }
    return NULL;
}

void scan_mark_clear(const struct core *core, struct node *node, enum turn turn)
{
    for (; node && !scan_is_clear(core, node, turn); node = node->parent) {
        struct wait *wait = resume_scan(core, node);
        wait->may_start |= turn == TURN_START;
        wait->may_stop |= turn == TURN_STOP;
    }
}

bool scan_is_clear(const struct core *core, const struct node *node, enum turn turn)
{
    return node->wait.scan_generation == core->scan_generation &&
           (turn == TURN_START ? node->wait.may_start : node->wait.may_stop);
}

void scans_invalidate(struct core *core)
{
    core->scan_generation++;
}
