#include "core/reload.h"

#include "core/changes.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/queue.h"
#include "core/requests.h"
#include "core/reshape.h"
#include "core/restart.h"
#include "core/selection.h"
#include "core/transaction.h"

static void freeze(struct core *core, struct node *node)
{
    if (!node->pending.is_frozen)
        arrput(core->reload.frozen, node_pin(node));
    pending_set_frozen(core, node, true);
}

void reload_abandon(struct core *core)
{
    EACH (node, core->reload.frozen)
        pending_set_frozen(core, node, false);
    node_unpin_all(&core->reload.frozen);
    core->reload.stopped = 0;
    core->reload.plan = NULL;
    core->reload.request = NULL;
}

static void stop_outdated(struct core *core, struct node **outdated)
{
    AUTO_REACH struct reach reach = reach_from(outdated, WHY_NAMED, FOLLOW_AS_REQUEST);
    AUTO_ARRAY struct node **covered = NULL;
    reach_announce(core, &reach);
    EACH (node, reach.set.nodes) {
        bool is_outdated = reach.reasons[node_index].why == WHY_NAMED;
        if (is_outdated) {
            limits_reset_backoff(core, node);
            periodic_reset(node);
        }
        if (node_is_service(node) && node_is_startable(node) && (is_outdated || node_is_active(node)))
            desired_want_by_request(core, node, &covered);
        else
            arrput(covered, node);
        freeze(core, node);
    }
    transaction_begin(core, covered);
}

void reload_begin(struct core *core, struct request *request, const struct plan *plan)
{
    if (core->reload.request)
        request_close(core, core->reload.request, REPLY_SUPERSEDED, NULL);
    core->reload.plan = plan;
    core->reload.request = request;
    AUTO_CHANGES struct changes changes = changes_find(core, plan);
    stop_outdated(core, changes.outdated);
    EACH (node, changes.rewired)
        arrput(core->reload.rewired, node_pin(node));
    node_unpin_all(&core->reload.retyped);
    EACH (node, changes.retyped)
        arrput(core->reload.retyped, node_pin(node));
}

refusal core_reload(struct core *core, uint64_t request, const struct plan *plan)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    reload_begin(core, request_open_reload(core, request), plan);
    return NULL;
}

static bool stops_are_over(struct core *core)
{
    for (; core->reload.stopped < arrlen(core->reload.frozen); core->reload.stopped++)
        if (core->reload.frozen[core->reload.stopped]->pending.stop_due)
            return false;

    /* An instance may have been added to a changed pool meanwhile. */
    AUTO_ARRAY struct node **latecomers = NULL;
    EACH (node, core->reload.frozen)
        if (node_is_pool(node))
            EACH_CHILD (instance, node)
                if (!instance->pending.is_frozen)
                    arrput(latecomers, instance);
    EACH (instance, latecomers)
        freeze(core, instance);
    transaction_begin(core, latecomers);
    return !latecomers && core->terminating == 0;
}

/* Those that are down for good under their restart type get another start under a new one. */
static void revive_retyped(struct core *core, struct node ***due)
{
    AUTO_ARRAY struct node **lacking = NULL;
    EACH (top, core->reload.retyped)
        EACH_IN_SUBTREE (node, top)
            if (node_is_service(node) && !node->def.is_removed && node_is_startable(node) &&
                !node_is_finished_job(node) && (!node->desired.wanted || !node->desired.listed) &&
                !node->desired.leaving) {
                limits_reset_backoff(core, node);
                arrput(lacking, node);
            }
    node_unpin_all(&core->reload.retyped);
    want_with_dependents(core, lacking, due);
}

/* An explicit group that starts for the first time does so as a whole, as in OTP. */
static void start_groups_as_a_whole(struct node **due)
{
    EACH (node, due)
        for (struct node *level = node; level->parent && level->parent->def.rules.starts_as_a_whole &&
                                        level->desired.start_mode != START_BY_PARENT;
             level = level->parent)
            desired_set_start_mode(level, START_BY_PARENT);
}

/* All that is down or starting and has a start to come, and whatever depends on that. */
static struct reach reach_unready(struct core *core, struct node **due)
{
    AUTO_ARRAY struct node **unready = NULL;
    EACH_IN_SUBTREE (node, core->root)
        if (node_is_service(node) && node->wait.own != PROGRESS_IDLE &&
            (node->desired.wanted || node_is_failed_job(node)))
            arrput(unready, node);
    EACH (node, due)
        if (node->desired.wanted && (node_is_service(node) || node_is_pool(node)))
            arrput(unready, node);
    /* A reason weaker than a dependency, so that the dependents can be told from the seeds. */
    return reach_from(unready, WHY_TERMINATION, FOLLOW_DEPENDENTS);
}

/* A new edge to a service that is up costs nothing. One to a service that is not restarts the dependent,
 * which then waits for it. */
static void restart_rewired(struct core *core, const struct node_set *rewired, struct node ***due)
{
    AUTO_REACH struct reach unready = reach_unready(core, *due);
    EACH (node, unready.set.nodes) {
        struct reason reason = unready.reasons[node_index];
        if (reason.why != WHY_DEPENDENCY || !node_set_has(rewired, node) || node->pending.start_due)
            continue;
        arrput(*due, node);
        if (node_is_service(node) && node_is_active(node)) {
            emit(core, (struct action){.kind = ACTION_COVERED, .node = node, .reason = reason});
            desired_want_by_request(core, node, due);
        }
    }
}

/* What now depends on a service that `stop` holds is held too. */
static void hold_dependents_of_held(struct core *core, const struct node_set *rewired, struct node ***due)
{
    AUTO_SET struct node_set candidates = {0};
    EACH (node, *due)
        node_set_add(&candidates, node);
    EACH (node, rewired->nodes)
        node_set_add(&candidates, node);
    AUTO_REACH struct reach held = reach_held(candidates.nodes);
    EACH (node, candidates.nodes) {
        if (!node_set_has(&held.set, node) || node->desired.hold != HOLD_NONE || !node->desired.selected ||
            !node_is_active(node))
            continue;
        emit(core, (struct action){.kind = ACTION_COVERED, .node = node, .reason.why = WHY_HELD});
        desired_hold(core, node, HOLD_TAKEN);
        arrput(*due, node);
    }
}

/* Those whose edges have changed, and whatever depends on them. */
static struct reach take_rewired(struct core *core)
{
    AUTO_ARRAY struct node **seeds = NULL;
    EACH (node, core->reload.rewired)
        if (!node->def.is_removed)
            arrput(seeds, node);
    node_unpin_all(&core->reload.rewired);
    return reach_from(seeds, WHY_NAMED, FOLLOW_AS_REQUEST);
}

static void start_due(struct core *core, struct node **due)
{
    /* Instances that leave have a transaction of their own, so that a slow one holds back no start. */
    AUTO_ARRAY struct node **starting = NULL, **leaving = NULL;
    EACH (node, due) {
        struct node ***part = node->desired.leaving ? &leaving : &starting;
        arrput(*part, node);
    }
    transaction_begin(core, leaving);
    transaction_begin(core, starting);
}

bool reload_review(struct core *core)
{
    if (!core->reload.plan || !stops_are_over(core))
        return false;
    struct request *request = core->reload.request;
    if (core->reload.plan != core->plan)
        reshape(core, core->reload.plan);
    emit(core, (struct action){.kind = ACTION_COMMIT});

    AUTO_ARRAY struct node **due = NULL;
    selection_release_named(core, &due);
    selection_extend(core, &due);
    if (core->stage == STAGE_BOOTING)
        start_groups_as_a_whole(due);
    revive_retyped(core, &due);
    EACH (node, core->reload.frozen)
        if (!node->def.is_removed)
            arrput(due, node);
    reload_abandon(core);

    AUTO_REACH struct reach rewired = take_rewired(core);
    if (rewired.set.nodes)
        restart_rewired(core, &rewired.set, &due);
    hold_dependents_of_held(core, &rewired.set, &due);
    start_due(core, due);
    if (request)
        request_track(core, request, due);
    return true;
}
