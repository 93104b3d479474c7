#include "core/advance.h"

#include "core/actual.h"
#include "core/periodic.h"
#include "core/progress.h"
#include "core/supervise.h"
#include "core/transaction.h"
#include "core/tree.h"

/* The node and its ancestors, whose edges hold for it too, up to one that is known to be clear. */
#define EACH_UNCLEAR_LEVEL(level, node, turn)                                                                \
    for (struct node * (level) = (node); (level) && !scan_is_clear(core, level, turn);                       \
         (level) = (level)->parent)

static struct node *stop_blocker(const struct core *core, struct node *node)
{
    EACH_UNCLEAR_LEVEL (level, node, TURN_STOP) {
        struct node *blocker = ordering_stop_blocker(level);
        if (blocker || (blocker = blocking_dependent(core, level)))
            return blocker;
    }
    scan_mark_clear(core, node, TURN_STOP);
    return NULL;
}

/* Returns the node itself if its own delay is running. The ordering comes first, so that a stalled node in a
 * serial group does not let those after it overtake those before it. */
static struct node *start_blocker(const struct core *core, struct node *node, bool *is_delay)
{
    struct node *blocker;
    EACH_UNCLEAR_LEVEL (level, node, TURN_START)
        if ((blocker = ordering_start_blocker(level)))
            return blocker;
    EACH_UNCLEAR_LEVEL (level, node, TURN_START)
        if ((*is_delay = node_is_delayed(level)))
            return level;
    EACH_UNCLEAR_LEVEL (level, node, TURN_START)
        if ((blocker = blocking_dependency(core, level)))
            return blocker;
    EACH_UNCLEAR_LEVEL (level, node, TURN_START)
        if ((blocker = ordering_returning_blocker(level)))
            return blocker;
    scan_mark_clear(core, node, TURN_START);
    return NULL;
}

/* The parents of terminating supervisors decide before anything starts. */
static void end_stops(struct core *core, struct node **members)
{
    AUTO_ARRAY struct node **terminated = NULL;
    EACH (member, members)
        if (member->pending.termination)
            arrput(terminated, member);
    /* The restart of one may cover another, which ends that one's termination. */
    EACH (supervisor, terminated)
        if (supervisor->pending.termination && !supervisor->pending.transaction)
            supervise_terminated(core, supervisor);
    /* Otherwise the next supervisor to give up might stop them again. */
    transaction_follow(members, terminated);
}

static void take_stop_turn(struct core *core, struct node *node)
{
    if (node->actual.phase == PHASE_STOPPING)
        return;
    struct node *blocker = stop_blocker(core, node);
    if (blocker) {
        wait_begin(node, blocker);
    } else if (!actual_stop(core, node)) {
        AUTO_ARRAY struct node **members = transaction_stopped(core, node);
        end_stops(core, members);
    }
}

static enum progress progress_without_turns(const struct node *node)
{
    if (node_has_previous_up(node))
        return PROGRESS_IDLE;
    if (node->actual.phase == PHASE_STARTING || (node->def.is_job && node->actual.is_aborted))
        return node->actual.start_failed ? PROGRESS_RETRYING : PROGRESS_BUSY;
    return node_is_failed_job(node) ? PROGRESS_STALLED : PROGRESS_IDLE;
}

static enum progress take_start_turn(struct core *core, struct node *node)
{
    if (node->pending.transaction || node->pending.is_frozen || node->pending.is_deferred ||
        node->update.trial == TRIAL_FAILED || is_stopping(core))
        return PROGRESS_BUSY;
    if (node->desired.leaving) {
        tree_remove(core, node);
        return PROGRESS_IDLE;
    }
    bool is_delay = false;
    struct node *blocker = start_blocker(core, node, &is_delay);
    if (blocker) {
        if (blocker != node)
            wait_begin(node, blocker);
        return is_delay ? PROGRESS_STALLED : blocker->wait.progress;
    }
    transaction_started(node);
    if (node->desired.wanted && node_is_service(node)) {
        actual_start(core, node);
        if (node->def.is_periodic)
            periodic_arm(core, node);
    }
    return progress_without_turns(node);
}

void advance(struct core *core, struct node *node)
{
    wait_end(node);
    if (node->pending.stop_due)
        take_stop_turn(core, node);
    progress_set(core, node,
                 node->pending.start_due ? take_start_turn(core, node) : progress_without_turns(node));
}
