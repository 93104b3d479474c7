/* What must hold at every step of every schedule. */
#include <stdio.h>
#include <string.h>

#include "world.h"

void require(struct world *world, bool holds, const char *rule, const char *name)
{
    if (holds || world->broken_rule)
        return;
    trace(world, "BROKEN for %s: %s", name, rule);
    world->broken_rule = rule;
}

entries bit_of(const struct entry *entry)
{
    return 1U << (entry->name[2] ? 10 + entry->name[2] - '0' : entry->name[1] - '0');
}

static const struct entry *group_of(const struct spec *spec, const struct entry *entry)
{
    return entry->parent == UNSET ? NULL : &spec->entries[entry->parent];
}

struct ties entry_ties(const struct spec *spec, const struct entry *entry)
{
    struct ties ties = {0};
    for (; entry; entry = group_of(spec, entry)) {
        ties.is |= bit_of(entry);
        EACH_REFERENCE (edge, entry->depends_on) {
            ties.needs |= bit_of(&spec->entries[edge->target]);
            ties.restarts_with |= edge->no_restart ? 0 : bit_of(&spec->entries[edge->target]);
        }
        EACH_REFERENCE (edge, entry->after)
            ties.follows |= bit_of(&spec->entries[edge->target]);
    }
    return ties;
}

struct ties ties_of(const struct world *world, const struct node *node)
{
    while (node && !node->def.entry)
        node = node->parent;
    /* One that a deploy is about to remove has left the graph already. */
    return entry_ties(world->shape, node && !node->update.is_obsolete ? node->def.entry : NULL);
}

entries all_needs(const struct world *world, const struct node *node)
{
    const struct spec *spec = world->shape;
    entries needs = ties_of(world, node).restarts_with;
    for (entries known = 0; known != needs;) {
        known = needs;
        for (size_t i = 0; i < spec->count; i++) {
            struct ties ties = entry_ties(spec, &spec->entries[i]);
            needs |= ties.is & needs ? ties.restarts_with | bit_of(&spec->entries[i]) : 0;
        }
    }
    return needs;
}

bool has_ready_process(const struct record *record)
{
    return record->life == LIFE_READY || record->previous.life == LIFE_READY;
}

static bool shares_state(const struct node *node)
{
    EACH_LEVEL (level, node)
        if (level->def.kind == NODE_SHARED)
            return true;
    return false;
}

/* A job with `autostart: false` that no selected service needs, other such jobs aside. */
static bool is_task(const struct world *world, const struct node *node)
{
    if (!node->def.is_manual_job || shares_state(node))
        return false;
    entries needed = 0;
    for (entries known = ~0U; known != needed;) {
        known = needed;
        EACH (other, world->records) {
            const struct node *each = other->node;
            struct ties ties = ties_of(world, each);
            bool counts = (each->desired.selected && !each->def.is_manual_job) || (ties.is & needed) ||
                          shares_state(each);
            if (counts && (node_is_service(each) || node_is_pool(each)))
                needed |= ties.needs;
        }
    }
    return !(ties_of(world, node).is & needed);
}

/* An added child is relied on as a member of its groups. */
static bool relies_on(const struct world *world, const struct record *record, const struct node *node)
{
    return record->relies_on & (node->def.entry ? bit_of(node->def.entry) : ties_of(world, node).is);
}

static bool is_meant_to_start(const struct node *node)
{
    return node->desired.wanted || (node->def.is_job && node->actual.outcome == OUTCOME_FAILED);
}

/* FNV-1a, a word at a time. */
static uint64_t mix(uint64_t hash, const void *words, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        hash = (hash ^ word) * 0x100000001b3;
    }
    return hash;
}

uint64_t fingerprint(const struct world *world)
{
    uint64_t hash = core_deadline(world->core);
    EACH_IN_SUBTREE (node, core_root(world->core)) {
        const struct restart_limits *limits = &node->limits;
        hash = mix(hash, node, sizeof *node);
        hash =
            mix(hash + arrlenu(limits->history), limits->history, arrlenu(limits->history) * sizeof(millis));
        hash = mix(hash + arrlenu(limits->own_history), limits->own_history,
                   arrlenu(limits->own_history) * sizeof(millis));
    }
    return hash;
}

void check_run(struct world *world, struct record *record)
{
    require(world, record->life == LIFE_READY && !world->is_stopping, "only what is scheduled runs",
            record->name);
    require(world, !record->run, "runs never overlap", record->name);
    require(world, world->now >= record->run_due, "a whole period passes between runs", record->name);
}

/* After boot, nobody waits for an instance that is failing while another is ready. */
static bool is_excused(const struct world *world, const struct record *record)
{
    const struct node *node = record->node;
    bool is_failing = node->actual.is_recovering || node->wait.own != PROGRESS_BUSY || record->was_failing;
    if (!node_is_instance(node) || core_is_booting(world->core) || !is_failing)
        return false;
    if (node->def.is_removed) /* its ACTION_FORGET is yet to come */
        return true;
    EACH_CHILD (sibling, node->parent)
        if (sibling->user && (has_ready_process(sibling->user) || node_is_up(sibling)))
            return true;
    return false;
}

void check_start(struct world *world, struct record *record)
{
    const struct node *node = record->node;
    require(world, record->life == LIFE_NONE && record->previous.life != LIFE_STOPPING,
            "never more processes than `update` allows", record->name);
    require(world, !node->def.is_job || !world->forbids_jobs, "a rollback runs no job and no teardown",
            record->name);
    require(world, !record->is_done_task || !is_task(world, node),
            "a task that has succeeded runs again only if it is named", record->name);
    require(world, !record->owes_teardown, "a job is torn down before it runs again", record->name);
    require(world, !world->is_stopping, "nothing starts during a shutdown", record->name);
    require(world, !record->is_held, "nothing starts that `stop` holds", record->name);

    require(world, node->desired.selected, "nothing starts that is not selected", record->name);
    bool is_revived = record->started_at > world->commanded_at;
    require(world, !is_revived || node->def.restart != RESTART_TEMPORARY || node->def.outermost_group,
            "no generated supervisor revives a temporary service", record->name);

    struct ties ties = ties_of(world, node);
    bool is_alone =
        node_is_instance(node) || node_has_update(node) || record->starts_alone || record->started_at == 0;
    EACH (other, world->records) {
        if (!node_is_service(other->node))
            continue;
        /* If it is covered again already, the tree has moved on since it gave this instruction. */
        bool is_awaited = other->life == LIFE_NONE ? is_meant_to_start(other->node) && !node->pending.stop_due
                                                   : !has_ready_process(other);
        /* So it has if a job's restart is yet to be announced, which need not cover this one. */
        is_awaited &= !other->was_finished || other->life != LIFE_NONE ||
                      (ties.restarts_with & ties_of(world, other->node).is);
        if (is_awaited && ties.needs && !is_excused(world, other))
            require(world, !(ties.needs & ties_of(world, other->node).is),
                    "nothing starts before its dependencies are ready", record->name);
        if (other->life != LIFE_NONE && !is_alone)
            require(world, !relies_on(world, other, node), "nothing outlives a restarted dependency",
                    other->name);
    }
}

static struct node *domain_of(struct node *node)
{
    while (node->parent && node->parent->parent)
        node = node->parent;
    return node;
}

static bool has_disturbed_domain(const struct record *record)
{
    struct node *domain = domain_of(record->node);
    EACH_IN_SUBTREE (node, domain)
        if (node->user && ((struct record *)node->user)->is_disturbed)
            return true;
    return false;
}

void check_stop(struct world *world, struct record *record)
{
    require(world, record->life != LIFE_STOPPING && (record->life != LIFE_NONE || record->owes_teardown),
            "only what is there is stopped, and once", record->name);
    /* Periodic work has nothing to wait for, so it, or the cause of its stop, may have left the tree since.
     */
    bool has_left = false;
    EACH (other, world->records)
        has_left |= record->node->def.is_periodic && other->node->def.is_removed;
    require(world, world->is_stopping || has_left || has_disturbed_domain(record),
            "a domain never disturbs another", record->name);

    entries is = ties_of(world, record->node).is;
    bool is_shutdown = world->is_stopping && world->ending != ENDING_BOOT_FAILED;
    EACH (other, world->records) {
        if (other->life == LIFE_NONE || !(other->was_due || is_shutdown))
            continue;
        struct ties ties = ties_of(world, other->node);
        require(world, !(ties.needs & is) && !(is_shutdown && relies_on(world, other, record->node)),
                "a service is stopped only after its dependents have exited", record->name);
        require(world, !is_shutdown || !(ties.follows & is), "a shutdown keeps to `after`", record->name);
    }
}

void check_reply(struct world *world, const struct call *call, enum reply reply)
{
    struct node *top = core_find(world->core, call->name);
    if (!top || reply != REPLY_DONE || !node_is_service(top))
        return;
    const struct record *record = record_of(world, top);
    if (call->verb == VERB_STOP || call->verb == VERB_CHILD_TERMINATE)
        require(world, record->life == LIFE_NONE || record->stopped_at >= call->made_at,
                "a stop is done only when the service has exited", record->name);
    else if (call->verb == VERB_RESTART || call->verb == VERB_CHILD_RESTART)
        require(world,
                record->ready_at >= call->made_at || top->desired.leaving ||
                    record->leaving_at >= call->made_at,
                "a restart is done only when the service has been ready again", record->name);
    else if (call->verb == VERB_START)
        require(world, record->ready_at > 0 || top->desired.leaving,
                "a start is done only when the service has been ready", record->name);
}

static bool is_same(const struct saved_node *a, const struct saved_node *b)
{
    return a->selected == b->selected && a->listed == b->listed && a->wanted == b->wanted &&
           a->pending == b->pending && a->leaving == b->leaving && a->owes_teardown == b->owes_teardown &&
           a->has_process == b->has_process && a->hold == b->hold && a->phase == b->phase &&
           a->outcome == b->outcome && a->starts == b->starts && a->number == b->number &&
           a->is_stale == b->is_stale && a->previous == b->previous &&
           a->previous_is_stale == b->previous_is_stale;
}

static void check_node(struct world *world, struct node *node)
{
    static const enum phase phases[] = {
        [LIFE_STARTING] = PHASE_STARTING, [LIFE_READY] = PHASE_RUNNING, [LIFE_STOPPING] = PHASE_STOPPING};
    struct record *record = record_of(world, node);
    enum life life = record->run == LIFE_STOPPING ? LIFE_STOPPING : record->life;
    const char *broken = node_check(node);
    require(world, !broken, broken, record->name);
    require(world,
            life == LIFE_FAULTED ? node->actual.phase != PHASE_DOWN : node->actual.phase == phases[life],
            "the core knows where each process is", record->name);

    require(world,
            record->previous.invocation == node->actual.previous.invocation &&
                (record->previous.life == LIFE_STOPPING) == node->actual.previous.is_stopping,
            "the core knows where each process is", record->name);
    require(world, !record->must_stay_ready || has_ready_process(record) || world->is_stopping,
            "under `start_first` no fewer are ready than before", record->name);
    record->leaving_at = node->desired.leaving ? world->step : record->leaving_at;
    record->is_done_task = (record->is_done_task || (node_is_finished_job(node) && !node->pending.start_due &&
                                                     !core_is_updating(world->core))) &&
                           node_is_startable(node) && !node->desired.leaving && is_task(world, node);

    world->may_leave_down |= node->def.restart == RESTART_INTRINSIC ||
                             (node->def.kind == NODE_GROUP && node->def.restart != RESTART_PERMANENT);
    struct saved_node saved;
    bool is_saved = core_save(node, &saved);
    require(world, is_saved == record->is_saved && (!is_saved || is_same(&saved, &record->saved)),
            "every change to what is saved is announced", record->name);
}

static bool is_at_rest(struct node *top)
{
    EACH_IN_SUBTREE (node, top)
        if (node->pending.start_due || node->actual.phase == PHASE_STARTING || node_is_delayed(node))
            return false;
    return true;
}

void check_step(struct world *world)
{
    struct node *root = core_root(world->core);
    EACH_IN_SUBTREE (node, root)
        check_node(world, node);
    if (arrlen(world->calls) > 0 || core_is_booting(world->core) || core_is_updating(world->core))
        return;
    record_of(world, root)->is_disturbed = false;
    EACH_CHILD (domain, root) {
        bool is_disturbed = !is_at_rest(domain) && has_disturbed_domain(domain->user);
        EACH_IN_SUBTREE (node, domain)
            record_of(world, node)->is_disturbed = is_disturbed;
    }
}

static bool is_for_ever(const struct world *world, const struct node *node)
{
    return node->def.restart == RESTART_PERMANENT && node->desired.selected && !node->def.is_job &&
           !node->def.is_added && !world->may_leave_down;
}

static bool waits_for_serving_pool(const struct world *world, const struct node *node)
{
    const struct node *pool = node->wait.blocker;
    if (!pool || !node_is_pool(pool) || pool->wait.own != PROGRESS_IDLE || core_is_booting(world->core))
        return false;
    EACH_CHILD (instance, pool)
        if (has_ready_process(instance->user))
            return true;
    return false;
}

/* When no process has anything left to do. */
void check_rest(struct world *world)
{
    millis soonest = FOREVER;
    EACH (record, world->records)
        if (node_is_delayed(record->node) && record->node->timer.deadline < soonest)
            soonest = record->node->timer.deadline;
    require(world, core_deadline(world->core) <= soonest, "no delay is overslept", "");
    require(world, world->is_stopping == world->is_finished, "a shutdown comes to an end", "");
    if (world->is_stopping)
        return;
    check_updates_at_rest(world);
    bool has_delay = soonest != FOREVER || core_awaits_time(world->core);
    EACH (call, world->calls)
        require(world, call.verb == VERB_WAIT && has_delay, "every request is answered", call.name);
    require(world, has_delay || !core_is_booting(world->core), "a boot comes to an end", "");
    EACH (record, world->records) {
        struct node *node = record->node, *cause = node_root_cause(node);
        bool has_reason =
            node_is_delayed(cause) || (cause->def.is_job && cause->actual.outcome == OUTCOME_FAILED);
        bool is_up = record->life == LIFE_READY;
        if (!node_is_service(node))
            continue;
        require(world, record->life != LIFE_FAULTED && record->run != LIFE_FAULTED,
                "what has faulted is stopped", record->name);
        require(world, !is_up || !node->def.is_periodic || record->run || node->timer.kind == TIMER_NEXT_RUN,
                "periodic work has a run or plans one", record->name);
        require(world, !node->desired.leaving, "what is removed goes", record->name);
        require(world, !is_up || (node->desired.wanted && !record->is_held), "what is not wanted is stopped",
                record->name);
        require(world, is_up || !node->desired.wanted || has_reason, "nothing waits without a reason",
                record->name);
        require(world, !waits_for_serving_pool(world, node),
                "nobody waits for a failing replica while another is ready", record->name);
        require(world, node->desired.wanted || !is_for_ever(world, node), "a permanent service returns",
                record->name);
        for (const struct node *level = node; is_up && level; level = level->parent)
            require(world, level->desired.wanted && level->desired.listed, "what runs is supervised",
                    record->name);
    }
}

void check_finish(struct world *world)
{
    require(world, world->is_finished, "a shutdown comes to an end", "");
    EACH (call, world->calls)
        require(world, false, "every request is answered", call.name);
    EACH (record, world->records) {
        bool is_spared = world->ending == ENDING_BOOT_FAILED && record->node->actual.is_adopted;
        require(world, (record->life == LIFE_NONE && !record->owes_teardown) || is_spared,
                "a shutdown leaves nothing", record->name);
        require(world, !record->previous.life, "a shutdown leaves nothing", record->name);
    }
}
