#include "core/saved.h"

#include "core/actual.h"
#include "core/desired.h"
#include "core/lifecycle.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/selection.h"
#include "core/transaction.h"
#include "core/tree.h"

static int planned_number(const struct node *pool)
{
    return node_is_template(pool) ? 0 : pool->def.entry->service->replicas;
}

bool core_save(const struct node *node, struct saved_node *out)
{
    const struct desired *desired = &node->desired;
    *out = (struct saved_node){
        .selected = desired->selected,
        .listed = desired->listed,
        .wanted = desired->wanted,
        .pending = node->pending.start_due,
        .leaving = desired->leaving,
        .owes_teardown = node->actual.owes_teardown,
        .has_process = node->actual.invocation && !node->actual.owes_teardown,
        .is_stale =
            (node->actual.version != VERSION_RECORDED && !node_is_down(node)) || node->update.is_unrecorded,
        .previous_is_stale = node->actual.previous.version != VERSION_RECORDED,
        .previous = node_has_previous_up(node)         ? PREVIOUS_UP
                    : node->actual.previous.invocation ? PREVIOUS_STOPPING
                                                       : PREVIOUS_NONE,
        .hold = desired->hold,
        .phase = node->actual.phase,
        .outcome = node->actual.outcome,
        .starts = node->actual.starts,
        .number = node->update.is_resized ? node->update.recorded_number : node->def.number,
    };
    if (node_is_service(node))
        return desired->selected || desired->hold != HOLD_NONE || !node_is_down(node) ||
               node->actual.previous.invocation || node->actual.owes_teardown;
    if (node_is_pool(node) && (desired->selected || node->def.number != planned_number(node)))
        return true;
    return !desired->wanted || desired->hold != HOLD_NONE;
}

struct node *core_restore_child(struct core *core, struct node *supervisor, int number,
                                const struct child_spec *spec)
{
    bool is_pool = node_is_pool(supervisor);
    if (node_is_service(supervisor) || is_pool != (number > 0) || core->services >= SPEC_MAX_SERVICES)
        return NULL;
    if (!is_pool && (!spec_is_name(spec->name) || spec->args.count == 0))
        return NULL;
    AUTO_FREE char *instance = xasprintf("%s@%d", supervisor->name, number);
    if (tree_find(core, is_pool ? instance : spec->name))
        return NULL;
    return tree_add_child(core, supervisor, number, is_pool && !node_is_template(supervisor) ? NULL : spec);
}

/* `up` selects only what the file defines, so it would leave an added child down. */
static void start_afresh(struct core *core, struct node *child, const struct saved_node *saved)
{
    desired_set_leaving(core, child, saved->leaving);
    desired_hold(core, child, saved->hold);
    desired_enlist(core, child, START_BY_RESTART);
}

void core_restore(struct core *core, struct node *node, const struct saved_node *saved)
{
    /* A deploy had given its name to another kind of thing, of which only a process can be taken over. */
    if (saved->is_stale && (!node_is_service(node) || (saved->phase == PHASE_DOWN && !saved->previous))) {
        if (node->def.is_added)
            start_afresh(core, node, saved);
        return;
    }
    desired_restore(core, node, saved);
    actual_restore(core, node, saved);
    pending_restore(node, saved->pending || saved->phase == PHASE_STOPPING);
    if (node_is_pool(node) && (node_is_template(node) || saved->number <= SPEC_MAX_SERVICES))
        tree_set_number(core, node, saved->number);
    /* It was a job only in a deploy, whose rollback had given it up. */
    if (saved->is_stale && saved->outcome == OUTCOME_DONE && !node->def.is_job)
        desired_enlist(core, node, START_BY_RESTART);
    /* Whoever runs `up` again wants another try at the job that held everything back. */
    if (!saved->is_handed_over && node_is_failed_job(node) && node_is_startable(node) &&
        node->parent->desired.wanted)
        desired_enlist(core, node, START_BY_RESTART);
}

/* A supervisor that was giving up had not yet covered the dependents of its children, and now restarts. */
static void add_dependents(struct core *core, struct node ***due)
{
    AUTO_ARRAY struct node **returning = NULL;
    EACH (node, *due)
        if (node->desired.wanted && (node->actual.starts > 0 || node_is_pool(node)))
            arrput(returning, node);
    /* A kind weaker than WHY_DEPENDENCY, which thus reaches the instances of a pool that is itself due. */
    AUTO_REACH struct reach reach = reach_from(returning, WHY_TERMINATION, FOLLOW_DEPENDENTS);
    EACH (node, reach.set.nodes) {
        if (reach.why[node_index].kind != WHY_DEPENDENCY)
            continue;
        if (node_is_service(node) && node_is_active(node))
            desired_want_by_request(core, node, due);
        else
            arrput(*due, node);
    }
}

/* During a deploy, a supervisor that had ended may have had other children than it has in the record. */
static void revive_supervisors_of_wanted(struct core *core)
{
    AUTO_SET struct node_set seen = {0};
    AUTO_ARRAY struct node **revived = NULL;
    EACH_IN_SUBTREE (node, core->root) {
        if (!node_is_service(node) || !node->desired.wanted)
            continue;
        for (struct node *level = node->parent; level && node_set_add(&seen, level); level = level->parent)
            if (!level->desired.wanted)
                desired_want_by_request(core, level, &revived);
    }
}

void core_resume(struct core *core)
{
    AUTO_ARRAY struct node **due = NULL;
    revive_supervisors_of_wanted(core);
    EACH_IN_SUBTREE (node, core->root) {
        bool is_not_as_wanted = (node_is_service(node) && node->desired.wanted == node_is_down(node)) ||
                                (node->def.is_job && node->actual.phase == PHASE_RUNNING);
        if (node->pending.start_due || node->desired.leaving || is_not_as_wanted)
            arrput(due, node);
        else if (node->def.is_periodic && !node_is_down(node) && !node->actual.invocation)
            periodic_arm(core, node);
        if (node->def.is_added && node_is_instance(node) && node->def.number > node->parent->def.number)
            tree_set_number(core, node->parent, node->def.number);
        progress_set(core, node, node->actual.phase == PHASE_STARTING ? PROGRESS_BUSY : PROGRESS_IDLE);
        enqueue(core, node);
    }
    selection_recount_needed(core);
    add_dependents(core, &due);
    transaction_begin(core, due);
}

struct live_node core_save_live(const struct node *node)
{
    return (struct live_node){.start_mode = node->desired.start_mode,
                              .is_recovering = node->actual.is_recovering,
                              .start_failed = node->actual.start_failed,
                              .ready_since = node->actual.ready_since,
                              .failed_runs = node->periodic.failed_runs,
                              .is_triggered = node->periodic.is_triggered,
                              .limits = node->limits,
                              .delay = node_is_delayed(node) ? node->timer.kind : TIMER_NONE,
                              .delay_ends = node_is_delayed(node) ? node->timer.deadline : 0};
}

struct live_core core_save_stage(const struct core *core)
{
    return (struct live_core){core->domain_gave_up, core->may_be_complete};
}

void core_restore_live(struct core *core, struct node *node, const struct live_node *live)
{
    desired_restore_start_mode(node, live->start_mode);
    actual_restore_live(node, live);
    limits_restore(node, &live->limits);
    periodic_restore(node, live->failed_runs, live->is_triggered);
    if (live->delay)
        delay_begin(core, node, live->delay, live->delay_ends - core->now);
}

void core_carry_on(struct core *core, const struct boot_options *options, struct live_core live)
{
    AUTO_ARRAY struct node **unready = NULL;
    lifecycle_carry_on(core, options, live);
    EACH_IN_SUBTREE (node, core->root) {
        /* Each of these holds its dependents back until it has advanced, and knows its true progress. */
        bool is_unready =
            node->pending.start_due || node->actual.phase == PHASE_STARTING || node_is_failed_job(node);
        if (is_unready)
            arrput(unready, node);
        else if (node->def.is_periodic && !node_is_down(node) && !node->actual.invocation)
            periodic_arm(core, node);
        progress_set(core, node, is_unready ? PROGRESS_BUSY : PROGRESS_IDLE);
        enqueue(core, node);
    }
    selection_recount_needed(core);
    ordering_impose(core, unready);
}
