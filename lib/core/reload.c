#include "core/reload.h"

#include "core/changes.h"
#include "core/deploy.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/queue.h"
#include "core/requests.h"
#include "core/reshape.h"
#include "core/restart.h"
#include "core/rollout.h"
#include "core/selection.h"
#include "core/transaction.h"
#include "core/update.h"
#include "spec/compare.h"

static void freeze(struct core *core, struct node *node)
{
    if (!node->pending.is_frozen)
        arrput(core->reload.frozen, node_pin(node));
    pending_set_frozen(core, node, true);
}

/* Returns those that were frozen and are still in the tree, as a growing array. */
static struct node **thaw(struct core *core)
{
    struct node **thawed = NULL;
    EACH (node, core->reload.frozen) {
        pending_set_frozen(core, node, false);
        if (!node->def.is_removed)
            arrput(thawed, node);
    }
    node_unpin_all(&core->reload.frozen);
    core->reload.stopped = 0;
    return thawed;
}

static void clear(struct core *core)
{
    core->reload.phase = RELOAD_NONE;
    core->reload.has_passed = false;
    core->reload.plan = core->next_reload.plan = NULL;
    core->reload.request = core->next_reload.request = NULL;
}

void reload_abandon(struct core *core)
{
    AUTO_ARRAY struct node **thawed = thaw(core);
    (void)thawed;
    clear(core);
}

static void stop_outdated(struct core *core, struct node **outdated)
{
    AUTO_REACH struct reach reach = reach_from(outdated, WHY_NAMED, FOLLOW_AS_REQUEST);
    AUTO_ARRAY struct node **covered = NULL;
    reach_announce(core, &reach);
    EACH (node, reach.set.nodes) {
        bool is_outdated = reach.why[node_index].kind == WHY_NAMED;
        if (is_outdated) {
            limits_reset_backoff(core, node);
            periodic_reset(node);
        }
        /* A task that is to be removed must not run again if this reload comes to nothing. */
        bool stays_done = node->update.stays_done ||
                          (node_has_had_its_run(node) && !survives_reshape(node, core->reload.plan));
        if (node_is_service(node) && node_is_startable(node) && !stays_done &&
            (is_outdated || node_is_active(node)))
            desired_want_by_request(core, node, &covered);
        else
            arrput(covered, node);
        freeze(core, node);
    }
    transaction_begin(core, covered);
}

static void prepare_deploy(struct core *core, const struct plan *plan)
{
    AUTO_ARRAY struct node **conflicts = deploy_conflicts(core, plan);
    core->reload.phase = RELOAD_PREPARING;
    core->reload.plan = plan;
    stop_outdated(core, conflicts);
}

static bool is_changed_by(const struct core *core, const struct plan *plan, const struct node *node)
{
    const struct entry *entry = entry_in_plan(node, plan);
    if (!entry)
        return true;
    AUTO(spec_change_release)
    struct spec_change change = spec_compare(core->plan->spec, node->def.entry, plan->spec, entry);
    return change.keys;
}

/* To stop a migration halfway does harm. So a later reload does that only if it changes the job or what the
 * job needs, which may be why it is stuck. */
static bool may_finish_first(const struct core *core, const struct plan *plan, struct node *job)
{
    AUTO_ARRAY struct node **top = NULL;
    arrput(top, node_is_instance(job) ? job->parent : job);
    AUTO_SET struct node_set needed = reach_needs(top);
    EACH (node, needed.nodes)
        if (node->def.entry && !node_is_instance(node) &&
            (node->update.is_obsolete || is_changed_by(core, plan, node)))
            return false;
    return true;
}

static void queue_reload(struct core *core, struct request *request, const struct plan *plan)
{
    struct node **awaited = core->reload.request ? core->reload.request->rollout.awaited : NULL;
    EACH (node, awaited)
        if (node->def.is_job && node->actual.phase == PHASE_STARTING)
            update_set_finishes_first(node, may_finish_first(core, plan, node));
    if (core->next_reload.request)
        request_close(core, core->next_reload.request, REPLY_SUPERSEDED, NULL);
    core->next_reload.plan = plan;
    core->next_reload.request = request;
}

void reload_begin(struct core *core, struct request *request, const struct plan *plan)
{
    if (is_deploying(core)) {
        queue_reload(core, request, plan);
        return;
    }
    if (core->reload.request)
        request_close(core, core->reload.request, REPLY_SUPERSEDED, NULL);
    core->reload.request = request;
    AUTO_CHANGES struct changes changes = changes_find(core, plan);
    if (deploy_is_needed(core, plan, &changes)) {
        core->reload.request = request ? request : request_open_silent(core);
        deploy_prepare(core);
        prepare_deploy(core, plan);
    } else {
        core->reload.phase = RELOAD_STOPPING;
        core->reload.plan = plan;
        stop_outdated(core, changes.outdated);
    }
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
    EACH (node, core->reload.frozen) /* a job that a rollback had spared may have its teardown after all */
        if (node->pending.stop_due)
            return false;

    /* Meanwhile `scale` may have kept a surplus instance, or added one to a changed pool. */
    AUTO_ARRAY struct node **latecomers = core->reload.has_passed ? deploy_left_behind(core) : NULL;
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

/* Those that are down for good under their restart type get another start under a new one. A rollback gives
 * it only to those that have ended during the deploy. */
static void revive_retyped(struct core *core, struct node ***due)
{
    AUTO_ARRAY struct node **lacking = NULL;
    EACH (top, core->reload.retyped)
        EACH_IN_SUBTREE (node, top)
            if (node_is_service(node) && !node->def.is_removed && node_is_startable(node) &&
                !node_is_finished_job(node) && (!node->desired.wanted || !node->desired.listed) &&
                !node->desired.leaving &&
                (!is_deploying(core) || (node->update.was_wanted && !node->def.is_job))) {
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
    /* A kind weaker than WHY_DEPENDENCY, so that the dependents can be told from the seeds. */
    return reach_from(unready, WHY_TERMINATION, FOLLOW_DEPENDENTS);
}

/* A new edge to a service that is up costs nothing. One to a service that is not restarts the dependent,
 * which then waits for it. */
static void restart_rewired(struct core *core, const struct node_set *rewired, struct node ***due)
{
    AUTO_REACH struct reach unready = reach_unready(core, *due);
    EACH (node, unready.set.nodes) {
        struct why why = unready.why[node_index];
        if (why.kind != WHY_DEPENDENCY || !node_set_has(rewired, node) || node->pending.start_due)
            continue;
        arrput(*due, node);
        if (node_is_service(node) && node_is_active(node)) {
            emit(core, (struct action){.kind = ACTION_COVERED, .node = node, .why = why});
            desired_want_by_request(core, node, due);
        }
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

static void begin_rollout(struct core *core)
{
    struct request *request = core->reload.request;
    AUTO_ARRAY struct node **stopped = thaw(core);
    core->reload.phase = RELOAD_UPDATING;
    if (is_deploying(core)) {
        AUTO_ARRAY struct node **revived = NULL;
        deploy_roll_back(core, &request->rollout, &stopped);
        revive_retyped(core, &revived);
        begin_starts(core, revived);
        EACH (node, revived)
            arrput(stopped, node);
    } else {
        deploy_begin(core, core->reload.plan, &request->rollout, &stopped);
    }
    requests_supersede_updates(core, request);
    request_track(core, request, stopped);
}

static void begin_rollback(struct core *core, enum reply failure)
{
    request_note_rollback(core->reload.request, failure);
    node_unpin_all(&core->reload.rewired);
    AUTO_ARRAY struct node **held_back = deploy_prepare_rollback(core);
    EACH (node, held_back)
        freeze(core, node);
    prepare_deploy(core, core->deploy.recorded);
}

static bool lets_job_finish(const struct rollout *rollout)
{
    EACH (node, rollout->awaited)
        if (node->update.finishes_first && node->actual.phase == PHASE_STARTING)
            return true;
    return false;
}

/* A later reload waits for no other step of a deploy or of a rollback. It replaces whatever they leave
 * outdated. False while the rollout goes on. */
static bool review_rollout(struct core *core)
{
    struct request *request = core->reload.request;
    bool is_superseded = core->next_reload.plan && !lets_job_finish(&request->rollout);
    struct rollout_status status =
        is_superseded ? (struct rollout_status){.kind = ROLLOUT_FAILED} : request_advance(core, request);
    if (status.kind == ROLLOUT_PENDING)
        return false;
    if (status.kind == ROLLOUT_PASSED && deploy_plan_the_rest(core, &request->rollout))
        return true;
    if (status.kind == ROLLOUT_FAILED && !request->rollout.is_rollback) {
        begin_rollback(core, is_superseded ? REPLY_SUPERSEDED : REPLY_ROLLED_BACK);
        return true;
    }
    AUTO_ARRAY struct node **obsolete = deploy_obsolete(core);
    rollout_cancel(core, &request->rollout);
    core->reload.has_passed = status.kind == ROLLOUT_PASSED;
    core->reload.phase = RELOAD_STOPPING;
    stop_outdated(core, obsolete);
    return true;
}

static void start_what_is_due(struct core *core, struct request *request)
{
    AUTO_ARRAY struct node **due = NULL, **thawed = NULL;
    selection_release_named(core, &due);
    selection_extend(core, &due);
    if (core->stage == STAGE_BOOTING)
        start_groups_as_a_whole(due);
    revive_retyped(core, &due);
    thawed = thaw(core);
    EACH (node, thawed)
        arrput(due, node);

    AUTO_REACH struct reach rewired = take_rewired(core);
    if (rewired.set.nodes)
        restart_rewired(core, &rewired.set, &due);
    selection_hold_dependents_of_held(core, rewired.set.nodes, &due);
    begin_starts(core, due);
    if (request)
        request_track(core, request, due);
}

static void commit(struct core *core)
{
    struct request *request = core->reload.request, *next_request = core->next_reload.request;
    const struct plan *plan = core->reload.plan, *next_plan = core->next_reload.plan;
    enum reply failure = request ? request->failure : REPLY_DONE;
    bool needs_reshape = plan != core->plan || is_deploying(core);
    if (is_deploying(core))
        deploy_end(core);
    /* What a restart holds back, it does in the order of the old graph. */
    if (request && core->reload.rewired)
        requests_supersede_updates(core, request);
    if (needs_reshape)
        reshape(core, plan);
    periodic_follow_plan(core);
    emit(core, (struct action){.kind = failure ? ACTION_DISCARD : ACTION_COMMIT, .reply = failure});
    clear(core);
    start_what_is_due(core, request);
    if (failure == REPLY_SUPERSEDED) /* the later reload takes over its starts */
        request_close(core, request, failure, NULL);
    if (next_plan)
        reload_begin(core, next_request, next_plan);
}

bool reload_review(struct core *core)
{
    /* Each phase sees a tree that is at rest. */
    while (core->reload.phase != RELOAD_NONE && !core->queue && !core->actions) {
        if (core->reload.phase == RELOAD_UPDATING) {
            if (!review_rollout(core))
                return false;
        } else if (!stops_are_over(core) ||
                   (core->reload.phase == RELOAD_STOPPING && !deploy_may_end(core))) {
            return false;
        } else if (core->reload.phase == RELOAD_PREPARING) {
            begin_rollout(core);
        } else {
            commit(core);
            return true;
        }
    }
    return false;
}
