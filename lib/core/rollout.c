#include "core/rollout.h"

#include "core/actual.h"
#include "core/depth.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/queue.h"
#include "core/restart.h"
#include "core/timers.h"
#include "core/transaction.h"
#include "core/update.h"

#include <stdlib.h>

static const struct rollout_status pending = {.kind = ROLLOUT_PENDING}, passed = {.kind = ROLLOUT_PASSED};

void rollout_work_release(struct rollout_work *work)
{
    arrfree(work->restarted);
    arrfree(work->replaced);
    arrfree(work->begun);
    node_set_release(&work->vital_jobs);
}

static int compare_numbers(unsigned a, unsigned b)
{
    return (a > b) - (a < b);
}

static unsigned place_of_service(const struct node *node)
{
    return node_is_instance(node) ? node->parent->def.position : node->def.position;
}

/* Instances that are not up go first, because replacing them takes nothing away. */
static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    int sign = compare_numbers(a->depth, b->depth);
    sign = sign ? sign : compare_numbers(a->replaces, b->replaces);
    sign = sign ? sign : compare_numbers(place_of_service(a->node), place_of_service(b->node));
    sign = sign ? sign : compare_numbers(node_is_up(a->node), node_is_up(b->node));
    return sign ? sign : compare_numbers(a->node->def.position, b->node->def.position);
}

/* One batch comes first, since the instances that return may depend on it. */
static int compare_steps_of_rollback(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    int sign = compare_numbers(a->replaces, b->replaces);
    sign = sign ? sign : compare_numbers(node_is_up(a->node), node_is_up(b->node));
    return sign ? sign : compare_steps(right, left);
}

static void begin_step(struct core *core, struct step *step)
{
    step->is_begun = true;
    update_note_step(step->node, false);
    pending_set_deferred(core, step->node, true);
}

/* An earlier update may have left a second process in one of these pools, which has yet to exit. */
static void await_earlier_processes(struct rollout *rollout, const struct node_set *with_update)
{
    AUTO_SET struct node_set pools = {0};
    EACH (node, with_update->nodes)
        if (node_is_instance(node) && node_set_add(&pools, node->parent))
            EACH_CHILD (instance, node->parent)
                if (instance->actual.previous.invocation)
                    arrput(rollout->retiring, node_pin(instance));
}

void rollout_plan(struct core *core, struct rollout *rollout, const struct rollout_work *work)
{
    AUTO_SET struct node_set batched = {0}, seeds = {0}, with_update = {0};
    AUTO_REACH struct reach reach = reach_from(work->restarted, WHY_NAMED, FOLLOW_AS_REQUEST);
    EACH (node, work->begun)
        if (node_is_service(node) && !node->def.is_removed)
            node_set_add(&batched, node);
    ptrdiff_t begun_count = arrlen(batched.nodes);
    EACH (node, reach.set.nodes)
        if (node_is_service(node) || node_is_pool(node))
            node_set_add(&batched, node);
    ptrdiff_t batched_count = arrlen(batched.nodes);
    EACH (node, work->restarted)
        node_set_add(&seeds, node);
    EACH (node, work->replaced) {
        node_set_add(&seeds, node);
        if (node_set_add(&batched, node) && node_has_update(node))
            node_set_add(&with_update, node);
    }

    await_earlier_processes(rollout, &with_update);

    AUTO_ARRAY unsigned *depths = depths_among(batched.nodes, &with_update);
    EACH (node, batched.nodes) {
        bool replaces = node_index >= batched_count;
        struct step step = {.node = node_pin(node),
                            .depth = rollout->is_rollback && !replaces ? 0 : depths[node_index],
                            .replaces = replaces,
                            .is_seed = node_set_has(&seeds, node),
                            .has_trial = node_has_update(node) || node_set_has(&work->vital_jobs, node)};
        if (node_index < begun_count)
            begin_step(core, &step);
        rollout->has_trials |= step.has_trial;
        arrput(rollout->steps, step);
    }
    if (rollout->steps)
        qsort(rollout->steps, arrlenu(rollout->steps), sizeof *rollout->steps,
              rollout->is_rollback ? compare_steps_of_rollback : compare_steps);
}

static void announce(struct core *core, const struct rollout *rollout, enum action_kind kind,
                     struct node *node)
{
    if (node_has_update(node))
        emit(core, (struct action){.kind = kind,
                                   .node = node,
                                   .is_rollback = rollout->is_rollback,
                                   .delay = node->def.entry->service->update.monitor});
}

static void await(struct core *core, struct rollout *rollout, const struct step *step)
{
    if (step->has_trial) {
        trial_begin(step->node);
        announce(core, rollout, ACTION_UPDATING, step->node);
    }
    arrput(rollout->awaited, node_pin(step->node));
}

/* A task may have succeeded since the reload was planned. */
static bool is_spared(const struct rollout *rollout, const struct node *node)
{
    return rollout->is_reload && node_has_had_its_run(node);
}

static void take_batch(struct core *core, struct rollout *rollout, struct node ***covered)
{
    struct step *first = &rollout->steps[rollout->next], *end = first, *last = &arrlast(rollout->steps);
    AUTO_ARRAY struct node **seeds = NULL, **due = NULL;
    for (; end <= last && !end->replaces && end->depth == first->depth; end++)
        if (end->is_seed && !end->is_begun && !end->node->def.is_removed && !is_spared(rollout, end->node))
            arrput(seeds, end->node);
    rollout->next += end - first;

    EACH (seed, seeds)
        EACH_IN_SUBTREE (node, seed)
            limits_reset_backoff(core, node);
    want_with_dependents(core, seeds, &due);
    transaction_begin(core, due);

    /* A dependent that goes down now starts only with its own batch. */
    AUTO_SET struct node_set stopped = {0};
    EACH (node, due) {
        node_set_add(&stopped, node);
        arrput(*covered, node);
    }
    for (struct step *step = rollout->steps; due && step <= last; step++) {
        if (step->is_begun || step->replaces || !node_set_has(&stopped, step->node))
            continue;
        if (step < first) /* its own batch is over, but it shares state with one of this */
            update_note_step(step->node, false);
        else
            begin_step(core, step);
    }
    for (struct step *step = first; step < end; step++) {
        struct node *node = step->node;
        if (step->is_begun && step->has_trial && node_is_service(node) && node->desired.wanted)
            await(core, rollout, step);
        pending_set_deferred(core, node, false);
    }
}

/* A step has no trial if its service has gained `update` since it was planned. */
static bool starts_first(const struct step *step)
{
    const struct node *node = step->node;
    return step->has_trial && node->def.starts_first && node->actual.phase == PHASE_RUNNING &&
           !node->pending.start_due;
}

/* A process that runs is not given up while its successor could not start. */
static struct rollout_status check_replaceable(const struct step *step)
{
    struct node *node = step->node;
    if (node->actual.previous.invocation)
        return pending;
    EACH_LEVEL (level, node)
        EACH (edge, level->def.needs) {
            enum progress progress = edge.node->wait.progress;
            if (progress == PROGRESS_BUSY)
                return pending;
            if (progress != PROGRESS_IDLE && edge.kind != EDGE_AFTER)
                return (struct rollout_status){ROLLOUT_FAILED, node, node_root_cause(edge.node)};
        }
    bool takes_one_away = node_is_instance(node) && node_is_up(node) && !starts_first(step);
    bool is_another_away =
        node->parent->wait.children_at[PROGRESS_BUSY] > (node->wait.progress == PROGRESS_BUSY);
    return takes_one_away && is_another_away ? pending : passed;
}

static bool needs_replacing(const struct rollout *rollout, const struct node *node)
{
    if (node->def.is_removed || node->desired.leaving || !node_is_startable(node) || is_spared(rollout, node))
        return false;
    if (rollout->is_rollback && node->actual.version == VERSION_RECORDED)
        return false;
    /* One that has ended by itself meanwhile starts, as it would if the request came now. */
    bool revives = !rollout->is_rollback && (rollout->is_reload || node->def.has_update);
    return node->desired.wanted || revives || node->def.is_job;
}

static struct rollout_status take_replacement(struct core *core, struct rollout *rollout)
{
    struct step *step = &rollout->steps[rollout->next];
    struct node *node = step->node;
    bool is_needed = needs_replacing(rollout, node);
    struct rollout_status status = is_needed ? check_replaceable(step) : passed;
    if (status.kind != ROLLOUT_PASSED)
        return status;
    rollout->next++;
    update_note_step(node, is_needed && node_has_update(node));
    if (!is_needed)
        return passed;

    AUTO_REACH struct reach alone = reach_from_one(node, WHY_NAMED, 0);
    reach_announce(core, &alone);
    await(core, rollout, step);
    limits_reset_backoff(core, node);
    if (starts_first(step)) {
        desired_set_start_mode(node, START_BY_RESTART);
        actual_start_beside(core, node);
    } else {
        AUTO_ARRAY struct node **due = NULL;
        desired_want_by_request(core, node, &due);
        transaction_begin(core, due);
    }
    return pending;
}

static struct rollout_status judge_monitored(struct core *core, const struct rollout *rollout,
                                             struct node *node)
{
    bool is_monitored = node->update.trial && node->def.has_update && node->actual.ready_since != UNSET;
    millis ends =
        is_monitored ? node->actual.ready_since + node->def.entry->service->update.monitor : core->now;
    if (core->now >= ends)
        return passed;
    if (node->timer.kind != TIMER_MONITOR || node->timer.deadline != ends) {
        node_timer_set(core, node, TIMER_MONITOR, ends);
        announce(core, rollout, ACTION_MONITORING, node);
    }
    return pending;
}

static struct rollout_status judge(struct core *core, const struct rollout *rollout, struct node *node)
{
    if (node->def.is_removed || node->desired.leaving)
        return passed;
    struct rollout_status failed = {ROLLOUT_FAILED, node, node_root_cause(node)};
    if (node->update.trial == TRIAL_FAILED) /* it is told once the failed process has gone */
        return node->actual.previous.invocation || node->actual.phase == PHASE_STOPPING ? pending : failed;
    if (node->pending.start_due)
        return node->wait.own == PROGRESS_BUSY ? pending : failed;
    if (node->actual.phase == PHASE_STARTING || node->actual.is_aborted)
        return node->actual.start_failed ? failed : pending;
    if (node->actual.phase == PHASE_RUNNING)
        return judge_monitored(core, rollout, node);
    return node->actual.outcome == OUTCOME_DONE ? passed : failed;
}

static struct rollout_status judge_awaited(struct core *core, struct rollout *rollout)
{
    for (ptrdiff_t i = arrlen(rollout->awaited) - 1; i >= 0; i--) {
        struct node *node = rollout->awaited[i];
        struct rollout_status status = judge(core, rollout, node);
        if (status.kind == ROLLOUT_FAILED)
            return status;
        if (status.kind == ROLLOUT_PENDING)
            continue;
        if (node->update.trial && !node->def.is_removed && !node->desired.leaving)
            announce(core, rollout, ACTION_UPDATED, node);
        trial_pass(core, node);
        arrdelswap(rollout->awaited, i);
        arrput(rollout->retiring, node);
    }
    while (arrlen(rollout->retiring) > 0 && !arrlast(rollout->retiring)->actual.previous.invocation)
        node_unpin(arrpop(rollout->retiring));
    return arrlen(rollout->awaited) > 0 || arrlen(rollout->retiring) > 0 ? pending : passed;
}

/* One that a killed supervisor's deploy had started. It runs again, but is not stopped halfway for that. */
static bool has_stale_job_running(const struct rollout *rollout)
{
    const struct step *first = &rollout->steps[rollout->next], *last = &arrlast(rollout->steps);
    for (const struct step *step = first; step <= last && !step->replaces && step->depth == first->depth;
         step++)
        if (step->node->def.is_job && step->node->actual.phase == PHASE_STARTING &&
            step->node->actual.version == VERSION_UNKNOWN)
            return true;
    return false;
}

struct rollout_status rollout_advance(struct core *core, struct rollout *rollout, struct node ***covered)
{
    struct rollout_status status = judge_awaited(core, rollout);
    while (status.kind == ROLLOUT_PASSED && rollout->next < arrlen(rollout->steps)) {
        /* A step is judged by a tree that is at rest. */
        if (core->queue || has_stale_job_running(rollout))
            return pending;
        if (rollout->steps[rollout->next].replaces) {
            status = take_replacement(core, rollout);
        } else {
            take_batch(core, rollout, covered);
            status = pending;
        }
    }
    return status;
}

void rollout_cancel(struct core *core, struct rollout *rollout)
{
    EACH (node, rollout->awaited) {
        /* Nothing will go back for it, so its restart type decides. */
        if (!rollout->is_reload && node->update.trial == TRIAL_FAILED && node->pending.start_due &&
            node->def.restart == RESTART_TEMPORARY)
            desired_unlist(core, node);
        trial_cancel(core, node);
    }
    for (ptrdiff_t i = rollout->next; i < arrlen(rollout->steps); i++)
        if (rollout->steps[i].is_begun)
            pending_set_deferred(core, rollout->steps[i].node, false);
    rollout_release(rollout);
}

void rollout_release(struct rollout *rollout)
{
    EACH (step, rollout->steps)
        node_unpin(step.node);
    arrfree(rollout->steps);
    node_unpin_all(&rollout->awaited);
    node_unpin_all(&rollout->retiring);
    *rollout = (struct rollout){0};
}

struct node **rollout_remaining(const struct rollout *rollout)
{
    struct node **nodes = NULL;
    EACH (node, rollout->awaited)
        arrput(nodes, node);
    for (ptrdiff_t i = rollout->next; i < arrlen(rollout->steps); i++)
        arrput(nodes, rollout->steps[i].node);
    return nodes;
}

bool rollout_has_remaining(const struct rollout *rollout, const struct node *node)
{
    EACH (awaited, rollout->awaited)
        if (awaited == node)
            return true;
    for (ptrdiff_t i = rollout->next; i < arrlen(rollout->steps); i++)
        if (rollout->steps[i].node == node)
            return true;
    return false;
}

bool rollout_defers_any(const struct rollout *rollout)
{
    for (ptrdiff_t i = rollout->next; i < arrlen(rollout->steps); i++)
        if (rollout->steps[i].is_begun || !rollout->steps[i].replaces)
            return true;
    return false;
}
