/* start, stop, restart, wait, trigger and scale. They follow the graph and shared state, and apply no
 * strategy. */
#include "core/desired.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/queue.h"
#include "core/requests.h"
#include "core/reshape.h"
#include "core/restart.h"
#include "core/selection.h"
#include "core/transaction.h"
#include "core/tree.h"

refusal core_stop(struct core *core, uint64_t request, struct node **nodes)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    /* An `up` that has yet to reshape the tree came first, and so must not undo this. */
    AUTO_ARRAY struct node **released = NULL;
    selection_release_named(core, &released);
    transaction_begin(core, released);

    AUTO_REACH struct reach reach = reach_from(nodes, WHY_NAMED, FOLLOW_AS_REQUEST);
    EACH (node, reach.set.nodes) {
        if (reach.why[node_index].kind == WHY_NAMED)
            desired_hold(core, node, HOLD_NAMED);
        else if (node_is_startable(node) && node_is_active(node))
            desired_hold(core, node, HOLD_INDIRECT);
    }
    transaction_begin_reach(core, &reach);
    request_track(core, request_open(core, request, GOAL_DOWN), reach.set.nodes);
    return NULL;
}

static void release_hold(struct core *core, struct node *node)
{
    desired_select(core, node);
    desired_hold(core, node, HOLD_NONE);
    /* A group is no longer stopped as a whole once any member of it is started. */
    for (struct node *level = node->parent; level && level->desired.hold != HOLD_NONE; level = level->parent)
        desired_hold(core, level, HOLD_NONE);
}

/* Releases the named nodes and what they need. Returns what they took down with them, less what another
 * `stop` still holds. */
static struct node **release_named(struct core *core, struct node **named)
{
    AUTO_SET struct node_set needed = reach_needs(named);
    EACH (node, needed.nodes)
        release_hold(core, node);

    AUTO_REACH struct reach reach = reach_from(named, WHY_NAMED, FOLLOW_AS_REQUEST);
    AUTO_ARRAY struct node **indirect = NULL;
    EACH (node, reach.set.nodes)
        if (node->desired.hold == HOLD_INDIRECT)
            arrput(indirect, node);

    AUTO_REACH struct reach still_held = reach_held(indirect);
    struct node **freed = NULL;
    EACH (node, indirect)
        if (!node_set_has(&still_held.set, node))
            arrput(freed, node);
    return freed;
}

/* What a `start` or a `restart` is to do. */
struct starts {
    struct node *
        *services; /* those that go down and come up with their dependents, and pools that do as a whole */
    struct node **replaced; /* those that roll */
};

static void add_named(struct core *core, struct node *top, bool restarts, struct starts *starts)
{
    EACH_IN_SUBTREE (node, top) {
        if (node_is_delayed(node) && !node_is_service(node))
            limits_reset_backoff(core, node);
        /* All its instances go at once, and so must its dependents. */
        if (restarts && node_is_pool(node) && node != top && !node->def.has_update &&
            (!node->def.is_manual_job || node->desired.needed))
            arrput(starts->services, node);
        bool is_named_itself = node == top || node_is_pool(top);
        if (!node_is_service(node) || node->desired.leaving ||
            (node_has_had_its_run(node) && !is_named_itself))
            continue;
        bool is_up = node->desired.wanted && !node_is_down(node);
        if (restarts)
            periodic_reset(node);
        if (restarts && (node->def.has_update ? node_is_active(node) : is_up && node_is_pool(top))) {
            arrput(starts->replaced, node);
        } else if (restarts || !is_up) {
            limits_reset_backoff(core, node);
            arrput(starts->services, node);
        }
    }
}

static bool names_an_update(struct node **named)
{
    EACH (top, named)
        EACH_IN_SUBTREE (node, top)
            if (node->def.has_update)
                return true;
    return false;
}

/* Where services with `update` roll, one that is up stays so until the rollout reaches it. */
static void begin(struct core *core, struct request *request, const struct starts *starts,
                  struct node ***covered)
{
    AUTO(rollout_work_release) struct rollout_work work = {0};
    AUTO_ARRAY struct node **at_once = NULL;
    bool has_updates = names_an_update(starts->replaced);
    EACH (node, starts->services) {
        struct node ***part =
            has_updates && (node_is_up(node) || node_is_pool(node)) ? &work.restarted : &at_once;
        arrput(*part, node);
    }
    want_with_dependents(core, at_once, covered);
    transaction_begin(core, *covered);
    if (!starts->replaced)
        return;
    EACH (node, starts->replaced)
        arrput(work.replaced, node);
    EACH (node, *covered)
        if (has_updates)
            arrput(work.begun, node);
    rollout_plan(core, &request->rollout, &work);
}

/* Appends the services that the seeds need and that are down. */
static void add_needed(struct core *core, struct node **seeds, struct node ***services)
{
    AUTO_SET struct node_set needed = reach_needs(seeds);
    selection_mark_needed(needed.nodes);
    EACH (node, needed.nodes) {
        release_hold(core, node);
        if (node_needs_starting(node)) {
            limits_reset_backoff(core, node);
            arrput(*services, node);
        } else if (node_is_pool(node) && !node->desired.wanted) {
            AUTO_ARRAY struct node **revived = NULL;
            desired_want_by_request(core, node, &revived);
        }
    }
}

static refusal start(struct core *core, uint64_t id, struct node **named, bool restarts)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    EACH (node, named)
        if (node->desired.leaving)
            return "it is being removed";

    if (restarts && is_deploying(core) && names_an_update(named))
        return "a reload is updating the stack; try again when it has ended";

    struct request *request = request_open(core, id, GOAL_UP);
    struct starts starts = {0};
    AUTO_ARRAY struct node **seeds = release_named(core, named), **covered = NULL, **awaited = NULL;
    EACH (node, named) {
        add_named(core, node, restarts, &starts);
        arrput(seeds, node);
    }
    add_needed(core, seeds, &starts.services);
    begin(core, request, &starts, &covered);
    arrfree(starts.services);
    arrfree(starts.replaced);
    if (request->rollout.has_trials)
        requests_supersede_updates(core, request);

    /* `start` also waits for those that were on their way up already. */
    EACH (top, named)
        EACH_IN_SUBTREE (node, top)
            if (!restarts)
                arrput(awaited, node);
    EACH (node, covered)
        arrput(awaited, node);
    request_track(core, request, awaited);
    return NULL;
}

refusal core_start(struct core *core, uint64_t request, struct node **nodes)
{
    return start(core, request, nodes, false);
}

refusal core_restart(struct core *core, uint64_t request, struct node **nodes)
{
    return start(core, request, nodes, true);
}

refusal core_wait(struct core *core, uint64_t request, struct node **nodes)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    AUTO_ARRAY struct node **awaited = NULL;
    EACH (top, nodes)
        EACH_IN_SUBTREE (node, top)
            arrput(awaited, node);
    if (arrlen(nodes) == 0)
        EACH_IN_SUBTREE (node, core->root) {
            bool has_failed =
                node->actual.outcome == OUTCOME_FAILED && (node->def.is_job || node->desired.listed);
            if (node->desired.wanted || has_failed)
                arrput(awaited, node);
        }
    request_track(core, request_open(core, request, GOAL_READY), awaited);
    return NULL;
}

refusal core_wait_for_any_instance(struct core *core, uint64_t request, struct node **nodes)
{
    refusal refused = core_wait(core, request, nodes);
    if (!refused)
        arrlast(core->requests)->takes_any_instance = true;
    return refused;
}

refusal core_trigger(struct core *core, uint64_t request, struct node *node)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    if (!node->def.is_periodic)
        return node->def.is_job ? "only periodic work can be triggered; 'coppice restart' runs a job again"
                                : "only periodic work can be triggered: a service with 'schedule' or 'every'";
    if (!node_is_service(node))
        return "it has instances; name one of them";
    if (!node->desired.wanted)
        return "it is not scheduled; start it first";
    pending_set_cause(core, node);
    request_open_run(core, request, node, periodic_trigger(core, node));
    return NULL;
}

refusal core_scale(struct core *core, uint64_t request, struct node *pool, int size)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    if (!node_is_pool(pool) || node_is_template(pool))
        return "only a service with `replicas` can be scaled";
    if (size < 0 || (int64_t)core->services - pool->def.number + size > SPEC_MAX_SERVICES)
        return REFUSAL_TOO_MANY;

    AUTO_ARRAY struct node **covered = NULL;
    enum goal goal = size < pool->def.number ? GOAL_DOWN : GOAL_UP;
    tree_set_number(core, pool, size);
    reshape_pool(core, pool, true, &covered);
    transaction_begin(core, covered);
    request_track(core, request_open(core, request, goal), covered);
    return NULL;
}
