#include "core/deploy.h"

#include "core/actual.h"
#include "core/desired.h"
#include "core/periodic.h"
#include "core/requests.h"
#include "core/reshape.h"
#include "core/restart.h"
#include "core/rollout.h"
#include "core/selection.h"
#include "core/transaction.h"
#include "core/tree.h"
#include "core/update.h"

#define AUTO_WORK AUTO(rollout_work_release)

static bool is_defined_service(const struct node *node)
{
    return node->def.entry && node->def.entry->service;
}

/* An instance that its pool no longer counts. It runs on until all has passed. */
static bool is_surplus(const struct node *node)
{
    return node_is_instance(node) && node->def.number > node->parent->def.number;
}

/* An instance may have been started without its pool. */
static bool has_startable(struct node *top)
{
    EACH_IN_SUBTREE (node, top)
        if (node_is_startable(node))
            return true;
    return false;
}

bool deploy_is_needed(struct core *core, const struct plan *plan, const struct changes *changes)
{
    AUTO_ARRAY struct node **with_update = NULL;
    const struct spec *spec = plan->spec;
    for (const struct entry *entry = spec->entries; plan != core->plan && entry < spec->entries + spec->count;
         entry++) {
        if (!entry->service || !entry->service->update.is_set)
            continue;
        struct node *node = tree_find(core, entry->name);
        if (!node || !entry_in_plan(node, plan)) {
            if (entry->service->autostart)
                return true;
        } else if (has_startable(node)) {
            if (node_is_pool(node) && node->def.entry->service->replicas != entry->service->replicas)
                return true;
            arrput(with_update, node);
        }
    }
    if (!with_update)
        return false;

    AUTO_REACH struct reach restarted = reach_from(changes->outdated, WHY_NAMED, FOLLOW_AS_REQUEST);
    AUTO_SET struct node_set needed = reach_needs(with_update);
    EACH (node, restarted.set.nodes)
        if (node_set_has(&needed, node) && node->def.is_job)
            return true;
    EACH (top, with_update)
        EACH_IN_SUBTREE (node, top)
            if (node_set_has(&restarted.set, node))
                return true;
    EACH (node, changes->rewired)
        if (node_set_has(&needed, node))
            return true;
    return false;
}

static bool is_conflict(const struct node *node, const struct plan *plan)
{
    if (node_is_instance(node) || node->def.kind == NODE_GROUP || spec_find(plan->spec, node->name) == UNSET)
        return false;
    const struct entry *entry = entry_in_plan(node, plan);
    if (!entry)
        return true;
    const struct service *old = node->def.entry->service, *new = entry->service;
    return service_is_job(old) != service_is_job(new) || service_is_periodic(old) != service_is_periodic(new);
}

struct node **deploy_conflicts(const struct core *core, const struct plan *plan)
{
    struct node **conflicts = NULL;
    EACH_IN_SUBTREE (node, core->root)
        if (is_conflict(node, plan))
            arrput(conflicts, node);
    return conflicts;
}

struct node **deploy_obsolete(const struct core *core)
{
    struct node **obsolete = NULL;
    EACH_CHILD (node, core->root)
        if (node->update.is_obsolete)
            arrput(obsolete, node);
    return obsolete;
}

static void reshape_keeping_obsolete(struct core *core, const struct plan *plan)
{
    EACH_IN_SUBTREE (node, core->root)
        update_set_obsolete(node, is_defined_service(node) && !spec_entry_of(plan->spec, node->name));
    reshape(core, plan);
}

static void add_work(struct rollout_work *work, struct node *service)
{
    if (node_has_update(service))
        arrput(work->replaced, service);
    else /* all the instances of a pool go at once, and so must its dependents */
        arrput(work->restarted,
               node_is_instance(service) && service->parent->update.is_changed ? service->parent : service);
}

static bool has_nothing_to_restart(const struct node *node)
{
    return node_is_pool(node) ? !node->children
                              : node_is_service(node) && !node_is_instance(node) && !node_is_active(node);
}

/* One that runs is restarted if it now depends on a service that is only about to start, directly or through
 * one that has nothing to restart. */
static void mark_dependents_of_new(struct node **new)
{
    AUTO_SET struct node_set sources = {0}, seen = {0};
    EACH (node, new)
        if (!node_is_instance(node) && node->desired.selected && !node->update.was_selected)
            node_set_add(&sources, node);
    EACH (node, sources.nodes)
        for (struct node *level = node; level && node_set_add(&seen, level); level = level->parent)
            EACH (edge, level->def.dependents)
                EACH_IN_SUBTREE (dependent, edge.node) {
                    if (edge.kind != EDGE_DEPENDS_ON || node_has_had_its_run(dependent))
                        continue;
                    if (node_is_active(dependent))
                        update_mark_changed(dependent);
                    if (has_nothing_to_restart(dependent))
                        node_set_add(&sources, dependent);
                }
}

static struct node_set jobs_before_updates(const struct core *core)
{
    AUTO_ARRAY struct node **with_update = NULL;
    EACH_IN_SUBTREE (node, core->root)
        if (node->def.has_update && node_is_startable(node) && !node->update.is_obsolete)
            arrput(with_update, node);
    AUTO_SET struct node_set needed = reach_needs(with_update);
    struct node_set jobs = {0};
    EACH (node, needed.nodes)
        if (node->def.is_job)
            node_set_add(&jobs, node);
    return jobs;
}

static void begin_all(struct core *core, struct rollout_work *work, struct node **stopped)
{
    EACH (node, stopped)
        if (!node->def.is_removed)
            arrput(work->begun, node);
    begin_starts(core, work->begun);
}

void deploy_prepare(struct core *core)
{
    EACH_IN_SUBTREE (node, core->root)
        update_remember_finished(node);
}

static void note_dropped(struct core *core, const struct plan *plan)
{
    EACH_IN_SUBTREE (node, core->root)
        if (is_defined_service(node) && !node->desired.leaving && spec_entry_of(plan->spec, node->name) &&
            !survives_reshape(node, plan))
            arrput(core->deploy.dropped, node_pin(node));
}

static void mark_unrecorded(struct core *core)
{
    const struct plan *recorded = core->deploy.recorded;
    EACH_IN_SUBTREE (node, core->root)
        if (node->def.entry && !node_is_instance(node) &&
            (!entry_in_plan(node, recorded) || is_conflict(node, recorded)))
            EACH_IN_SUBTREE (each, node)
                if (each == node || node_is_pool(node))
                    update_mark_unrecorded(core, each);
}

void deploy_begin(struct core *core, const struct plan *plan, struct rollout *rollout, struct node ***stopped)
{
    AUTO_CHANGES struct changes changes = changes_find(core, plan);
    EACH_IN_SUBTREE (node, core->root)
        update_remember(node, is_defined_service(node) ? entry_in_plan(node, plan) : NULL);
    EACH (top, changes.outdated)
        EACH_IN_SUBTREE (node, top)
            update_mark_changed(node);
    core->deploy.recorded = core->plan;
    core->deploy.proposed = plan;
    note_dropped(core, plan);
    reshape_keeping_obsolete(core, plan);

    AUTO_ARRAY struct node **new = NULL;
    selection_release_named(core, &new);
    selection_extend(core, &new);
    selection_hold_dependents_of_held(core, NULL, &new);
    EACH_IN_SUBTREE (node, core->root)
        if (is_defined_service(node) && !node_is_instance(node) && node->desired.selected &&
            !node->update.was_selected)
            update_mark_newly_selected(node);
    mark_unrecorded(core);
    mark_dependents_of_new(new);

    AUTO_WORK struct rollout_work work = {.vital_jobs = jobs_before_updates(core)};
    AUTO_SET struct node_set begun = {0};
    EACH (node, new) {
        arrput(*stopped, node);
        if (node->desired.leaving && node->update.was_selected)
            arrput(core->deploy.dropped, node_pin(node));
    }
    EACH (node, *stopped)
        node_set_add(&begun, node);
    EACH_IN_SUBTREE (node, core->root) {
        if (!node_is_service(node) || !node->update.is_changed || node->update.is_obsolete ||
            !node_is_startable(node) || node_set_has(&begun, node))
            continue;
        update_set_pinned(node, !node->desired.leaving); /* if `scale` brings it back, it is as good as new */
        periodic_reset(node);
        if (!is_surplus(node) && !node->desired.leaving)
            add_work(&work, node);
    }
    begin_all(core, &work, *stopped);
    *rollout = (struct rollout){.is_reload = true};
    rollout_plan(core, rollout, &work);
}

/* A rollback runs no job and no teardown, so a job that was done, or is done now, stays so. */
static void restore_job(struct core *core, struct node *job, struct node ***stopped)
{
    bool was_rerun = job->update.was_finished && job->update.had_step && node_is_startable(job);
    bool is_to_go =
        job->update.is_unrecorded && job->def.entry != spec_entry_of(core->deploy.recorded->spec, job->name);
    bool is_extra = core->plan == core->deploy.recorded && is_surplus(job) && !job->desired.leaving;
    if (!was_rerun && !node_is_finished_job(job) && !is_to_go && !is_extra)
        return;
    update_keep_done(job);
    if (node_is_finished_job(job))
        return;
    desired_want(core, job, false);
    actual_set_outcome(core, job, OUTCOME_DONE);
    arrput(*stopped, job);
    AUTO_SET struct node_set given_up = {0};
    node_set_add(&given_up, job);
    requests_supersede_contested(core, core->reload.request, &given_up);
}

struct node **deploy_prepare_rollback(struct core *core)
{
    struct node **held_back = NULL;
    AUTO_ARRAY struct node **stopped = NULL;
    EACH_IN_SUBTREE (node, core->root) {
        if (node_is_service(node) && node->update.had_step && node->pending.start_due)
            arrput(held_back, node);
        if (node->def.is_job)
            restore_job(core, node, &stopped);
    }
    transaction_begin(core, stopped);
    return held_back;
}

/* Gives those that the recorded plan has made anew the state that they had before they were dropped. */
static void restore_dropped(struct core *core, struct node ***stopped)
{
    struct node *pool = NULL;
    EACH (dropped, core->deploy.dropped) {
        struct child_spec added = {.args = {(const char **)dropped->def.args, arrlenu(dropped->def.args)}};
        struct node *node = dropped->def.is_added && pool
                                ? tree_add_child(core, pool, dropped->def.number, &added)
                                : tree_find(core, dropped->name);
        if (node_is_pool(dropped))
            pool = node;
        if (!node || node->desired.leaving)
            continue;
        update_inherit(node, dropped);
        if (!dropped->desired.selected)
            continue;
        desired_select(core, node);
        desired_hold(core, node, dropped->desired.hold);
        tree_set_number(core, node, dropped->def.number);
        if (node_is_pool(node) && !node_is_template(node))
            reshape_pool(core, node, true, stopped);
        if (node_is_startable(node))
            desired_want_by_request(core, node, stopped);
    }
}

/* One that is no job under the recorded plan has no outcome to keep, and no teardown. */
static void restore_kind(struct core *core, struct node *node, struct node ***stopped)
{
    /* `scale` may have added an instance since the deploy began. */
    bool is_unrecorded =
        node->update.is_unrecorded || (node_is_instance(node) && node->parent->update.is_unrecorded);
    if (!is_unrecorded || node->update.is_obsolete || !node_is_service(node))
        return;
    actual_waive_teardown(node);
    actual_set_outcome(core, node, OUTCOME_NONE);
    update_inherit(node, node);
    if (node_is_startable(node))
        desired_want_by_request(core, node, stopped);
}

/* By the deploy, and not by a request that came meanwhile. */
static bool is_newly_selected(const struct node *node)
{
    return node->update.is_newly_selected ||
           (node_is_instance(node) && node->parent->update.is_newly_selected && !node->update.was_selected);
}

static void restore(struct core *core, struct node *node, struct rollout_work *work, struct node ***stopped)
{
    bool is_to_go = node->update.is_obsolete || is_surplus(node);
    restore_kind(core, node, stopped);
    if (node->def.is_job)
        restore_job(core, node, stopped);
    if (node->desired.selected && is_newly_selected(node) && !node->update.is_obsolete) {
        desired_unselect(core, node);
        arrput(*stopped, node);
    } else if (!node_is_service(node) || !node->desired.wanted || node->def.is_job) {
        return;
    } else if (is_to_go && !node_is_up(node)) {
        if (node_is_instance(node) && !node->update.is_obsolete)
            desired_set_leaving(core, node, true);
        desired_want(core, node, false);
        arrput(*stopped, node);
    } else if (node_is_down(node) && node->update.had_step) {
        arrput(*stopped, node);
    } else if (!is_to_go && node->actual.version != VERSION_RECORDED) {
        add_work(work, node);
    }
}

/* True if it had ended, and lives only because the deploy has restarted it or made it anew. */
static bool is_needlessly_revived(const struct node *pool)
{
    EACH_CHILD (instance, pool)
        if (instance->desired.wanted)
            return false;
    return pool->update.had_step && !pool->update.was_wanted && !pool->update.is_obsolete;
}

void deploy_roll_back(struct core *core, struct rollout *rollout, struct node ***stopped)
{
    rollout_cancel(core, rollout);
    reshape_keeping_obsolete(core, core->deploy.recorded);
    EACH_IN_SUBTREE (node, core->root)
        if (node->update.is_resized) {
            tree_set_number(core, node, node->update.recorded_number);
            reshape_pool(core, node, false, stopped);
        }
    restore_dropped(core, stopped);

    AUTO_WORK struct rollout_work work = {0};
    EACH_IN_SUBTREE (node, core->root)
        restore(core, node, &work, stopped);
    EACH_IN_SUBTREE (node, core->root)
        if (node_is_pool(node) && is_needlessly_revived(node))
            desired_want(core, node, false);
    begin_all(core, &work, *stopped);
    *rollout = (struct rollout){.is_reload = true, .is_rollback = true};
    rollout_plan(core, rollout, &work);
}

struct node **deploy_left_behind(const struct core *core)
{
    struct node **instances = NULL;
    EACH_IN_SUBTREE (node, core->root)
        if (node_is_instance(node) && node_has_update(node) && node->desired.wanted && !node_is_down(node) &&
            !is_surplus(node) && !node->update.is_obsolete &&
            node->actual.version != version_wanted(core, node))
            arrput(instances, node);
    return instances;
}

bool deploy_plan_the_rest(struct core *core, struct rollout *rollout)
{
    AUTO_WORK struct rollout_work work = {.replaced = deploy_left_behind(core)};
    if (!work.replaced)
        return false;
    bool is_rollback = rollout->is_rollback;
    rollout_release(rollout);
    *rollout = (struct rollout){.is_reload = true, .is_rollback = is_rollback};
    rollout_plan(core, rollout, &work);
    return true;
}

bool deploy_may_end(const struct core *core)
{
    if (core->plan == core->deploy.recorded)
        EACH_IN_SUBTREE (node, core->root)
            if (node->update.stays_done && node->pending.stop_due)
                return false;
    return true;
}

void deploy_end(struct core *core)
{
    AUTO_ARRAY struct node **finished = NULL;
    EACH_IN_SUBTREE (node, core->root) {
        if (node_awaits_commit(node)) {
            desired_set_leaving(core, node, true);
            arrput(finished, node);
        }
        if (node_is_service(node))
            actual_commit_version(core, node, version_wanted(core, node));
        if (node->update.stays_done && (node->update.is_obsolete || is_surplus(node)))
            actual_waive_teardown(node);
    }
    EACH_IN_SUBTREE (node, core->root)
        update_forget(core, node);
    transaction_begin(core, finished);
    node_unpin_all(&core->deploy.dropped);
    core->deploy.recorded = core->deploy.proposed = NULL;
}
