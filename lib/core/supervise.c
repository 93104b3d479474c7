#include "core/supervise.h"

#include "core/actual.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/restart.h"
#include "core/shutdown.h"
#include "core/transaction.h"

enum trigger { TRIGGER_EXIT, TRIGGER_USEFUL_EXIT, TRIGGER_FAILED_START };

bool calls_for_restart(const struct node *node, enum exit_reason reason)
{
    if (node->def.restart == RESTART_TEMPORARY || (node->def.is_job && reason == REASON_NORMAL))
        return false;
    return node->def.restart == RESTART_PERMANENT || reason == REASON_CRASH;
}

/* True if the supervisor's end makes its parent restart it, or end too. */
static bool affects_parent(const struct node *supervisor, enum termination termination)
{
    if (termination == TERMINATION_FAILED_START)
        return supervisor->desired.start_mode != START_BY_HAND;
    return supervisor->def.restart == RESTART_PERMANENT || supervisor->def.restart == RESTART_INTRINSIC;
}

static void terminate(struct core *core, struct node *supervisor, enum termination termination,
                      struct node *child)
{
    emit(core,
         (struct action){
             .kind = ACTION_TERMINATING, .node = supervisor, .other = child, .termination = termination});
    if (termination != TERMINATION_INTRINSIC)
        restart_later(core, child);
    if (supervisor == core->root) {
        shutdown_begin(core, ENDING_GAVE_UP, supervisor);
        return;
    }
    bool ends_domain = termination == TERMINATION_INTRINSIC && supervisor->def.kind == NODE_DOMAIN;
    if (ends_domain && child->actual.outcome == OUTCOME_FAILED)
        shutdown_note_domain_gave_up(core);

    /* Dependents that will be stopped anyway must be stopped first. */
    unsigned follow = affects_parent(supervisor, termination) ? FOLLOW_WITHOUT_SIBLINGS : 0;
    AUTO_REACH struct reach reach =
        reach_from_one(supervisor, ends_domain ? WHY_NAMED : WHY_TERMINATION, follow);
    desired_revive(core, &reach, supervisor);
    EACH_IN_SUBTREE (node, supervisor)
        if (node->def.runs_once && !node->pending.start_due)
            desired_want(core, node, false);
    transaction_begin_reach(core, &reach);
    pending_set_termination(core, supervisor, termination);
}

static void delay_restart(struct core *core, struct node *node, enum timer_kind kind, unsigned follow)
{
    if (shutdown_if_booting(core, node))
        return;
    bool is_first = kind == TIMER_COOLDOWN || node->limits.backoff == 0;
    millis duration = kind == TIMER_COOLDOWN ? node->def.entry->cooldown : limits_next_backoff(node);
    emit(core, (struct action){.kind = ACTION_DELAYED,
                               .node = node,
                               .other = node->parent,
                               .delay = duration,
                               .is_first_delay = is_first});
    restart_by_supervisor(core, node, follow);
    if (node->desired.wanted)
        delay_begin(core, node, kind, duration);
}

static void restart(struct core *core, struct node *node, enum trigger trigger)
{
    bool backs_off = node->parent->def.rules.backs_off;
    bool counts = !(backs_off && trigger == TRIGGER_USEFUL_EXIT);
    bool exceeds = counts && limits_count_restart(core, node);
    unsigned follow =
        backs_off && trigger == TRIGGER_FAILED_START ? FOLLOW_WITHOUT_SIBLINGS : FOLLOW_AS_CRASH;

    if (exceeds && has_cooldown(node)) {
        delay_restart(core, node, TIMER_COOLDOWN, FOLLOW_WITHOUT_SIBLINGS);
    } else if (backs_off && counts && (exceeds || node->limits.backoff)) {
        delay_restart(core, node, TIMER_BACKOFF, follow);
    } else if (exceeds) {
        terminate(core, node->parent, TERMINATION_LIMIT, node);
    } else {
        emit(core, (struct action){.kind = ACTION_RESTARTING, .node = node, .other = node->parent});
        restart_by_supervisor(core, node, follow);
    }
}

void supervise_cooled(struct core *core, struct node *node)
{
    if (node->parent->pending.termination || !node->parent->desired.wanted)
        return;
    limits_clear_counted(node);
    restart(core, node, TRIGGER_EXIT);
}

static void leave_down(struct core *core, struct node *node, bool is_unlisted)
{
    desired_want(core, node, false);
    if (is_unlisted || node->def.restart == RESTART_TEMPORARY)
        desired_unlist(core, node);
    /* A template keeps no record of an instance that has finished, unless a rollback may want it back. */
    if (node->def.is_added && node_is_instance(node))
        desired_set_leaving(core, node, !node_awaits_commit(node));
    if (node->desired.leaving || !node_is_down(node))
        transaction_begin_one(core, node);
    else /* its pool must not count it as ready for whoever is examined before it */
        progress_set(core, node, node->wait.own);
}

void supervise_failed_start(struct core *core, struct node *node)
{
    enum start_mode mode = node->desired.start_mode;
    actual_set_outcome(core, node, OUTCOME_FAILED);
    actual_set_start_failed(node, true);
    if (shutdown_if_booting(core, node))
        return;
    if (mode == START_BY_PARENT && !node->parent->def.rules.backs_off)
        terminate(core, node->parent, TERMINATION_FAILED_START, node);
    else if (mode == START_BY_HAND || node->def.restart == RESTART_TEMPORARY)
        leave_down(core, node, node->def.is_added && node->actual.starts == 1);
    else
        restart(core, node, TRIGGER_FAILED_START);
}

/* The supervisor that an intrinsic child ends: the nearest explicit group, or else its domain. */
static struct node *ended_by(const struct node *node)
{
    struct node *level = node->parent;
    while (level && level->def.kind != NODE_GROUP && level->def.kind != NODE_DOMAIN)
        level = level->parent;
    return level;
}

void supervise_exit(struct core *core, struct node *node, enum exit_reason reason)
{
    bool was_useful = limits_end_uptime(core, node) >= MIN_USEFUL_UPTIME_MS && reason == REASON_NORMAL;
    if (calls_for_restart(node, reason)) {
        restart(core, node, was_useful ? TRIGGER_USEFUL_EXIT : TRIGGER_EXIT);
        return;
    }
    if (reason == REASON_CRASH && shutdown_if_booting(core, node))
        return;
    leave_down(core, node, false);
    if (node->def.restart == RESTART_INTRINSIC && ended_by(node))
        terminate(core, ended_by(node), TERMINATION_INTRINSIC, node);
}

void supervise_terminated(struct core *core, struct node *supervisor)
{
    enum termination termination = supervisor->pending.termination;
    pending_set_termination(core, supervisor, TERMINATION_NONE);
    take_down(core, supervisor);
    /* Even one that had its first start to come: no restart will bring it back. */
    EACH_IN_SUBTREE (node, supervisor)
        if (node->def.runs_once)
            desired_drop(node);
    actual_set_outcome(core, supervisor,
                       termination == TERMINATION_INTRINSIC ? OUTCOME_DONE : OUTCOME_FAILED);

    if (termination == TERMINATION_FAILED_START)
        supervise_failed_start(core, supervisor);
    else if (termination != TERMINATION_INTRINSIC || supervisor->def.kind != NODE_DOMAIN)
        supervise_exit(core, supervisor, REASON_SHUTDOWN);
}
