/* What must hold of updates, and an experiment in which a deploy fails or is cut short at any point. */
#include <stdio.h>
#include <string.h>

#include "world.h"

enum { MAX_DEPLOY_STEPS = 2000 };

int version_in(const struct spec *spec, const char *name)
{
    const struct entry *entry = spec_entry_of(spec, name);
    return entry && entry->service ? (int)strtol(entry->service->command.script + 1, NULL, 10) : 0;
}

static bool starts_first(const struct entry *entry)
{
    return entry && entry->service && entry->service->update.is_set &&
           entry->service->update.order == UPDATE_START_FIRST;
}

void check_start_beside(struct world *world, struct record *record)
{
    const struct node *node = record->node;
    const char *rule = "never more processes than `update` allows";
    require(world, starts_first(node->def.entry) && record->life == LIFE_READY && !record->previous.life,
            rule, record->name);
    if (node_is_instance(node))
        EACH_CHILD (sibling, node->parent)
            require(world, !record_of(world, sibling)->previous.life, rule, record->name);
}

/* Either of the two may be the one to go, as long as the other has proved itself. */
void check_stop_of_previous(struct world *world, struct record *record)
{
    const struct node *node = record->node;
    require(world, record->previous.life != LIFE_STOPPING, "only what is there is stopped, and once",
            record->name);
    bool is_older = record->previous.instruction < record->instruction;
    if (record->previous.life != LIFE_READY || !is_older || node->pending.start_due || world->is_stopping)
        return;
    require(world,
            record->life == LIFE_READY &&
                world->now >= record->ready_since + node->def.entry->service->update.monitor,
            "the old process is stopped only when the new one has passed", record->name);
}

void check_commit(struct world *world)
{
    const char *rule = "a reload ends with exactly one configuration";
    const struct spec *spec = world->stack.spec;
    require(world, world->shape == spec, rule, "");
    EACH_IN_SUBTREE (node, core_root(world->core))
        if (node->def.entry)
            require(world, node->def.entry == spec_entry_of(spec, node->name), rule, node->name);
    for (size_t i = 0; i < spec->count; i++)
        require(world, core_find(world->core, spec->entries[i].name), rule, spec->entries[i].name);
}

void check_updates_at_rest(struct world *world)
{
    const char *rule = "no update is left half done";
    require(world, !core_is_updating(world->core) && !world->next_stack.plan, rule, "");
    EACH (record, world->records) {
        const struct node *node = record->node;
        bool is_surplus = node_is_instance(node) && node->def.number > node->parent->def.number;
        require(world,
                !record->previous.life && !node->update.trial && !node->update.is_pinned &&
                    !node->pending.is_deferred && !node->pending.is_frozen && !is_surplus,
                rule, record->name);
        if (record->life == LIFE_NONE || !node->def.entry)
            continue;
        bool is_known_stale = node->actual.version == VERSION_UNKNOWN;
        require(world, !is_known_stale || world->may_be_stale,
                "only a failed rollback or a kill leaves a stale process", record->name);
        require(world, is_known_stale || record->version == version_in(world->stack.spec, record->name),
                "what runs is what the record says", record->name);
    }
}

/* All that a user could see of the stack, but for which processes those are. */
static uint64_t configuration(const struct world *world)
{
    uint64_t sum = 0;
    EACH (record, world->records) {
        const struct node *node = record->node;
        /* An added child goes for good when the new file takes its name. */
        if ((!node_is_service(node) && !node_is_pool(node)) || (!node->def.entry && *node->name == 'n'))
            continue;
        char line[96];
        snprintf(line, sizeof line, "%s: %s, v%d, number %d, selected %d, hold %d", record->name,
                 state_names[node_state(node)], record->life ? record->version : 0, node->def.number,
                 node->desired.selected, node->desired.hold);
        trace(world, "  %s", line);
        uint64_t hash = 0;
        for (const char *letter = line; *letter; letter++)
            hash = (hash ^ (unsigned char)*letter) * 0x100000001b3;
        sum += hash;
    }
    return sum;
}

static bool is_same_kind(const struct service *old, const struct service *new)
{
    return old->is_template == new->is_template && (old->replicas == UNSET) == (new->replicas == UNSET);
}

/* Those whose restart would take their dependents down, under either file. */
static entries disruptive(const struct spec *old, const struct spec *new)
{
    entries touched = touched_by_edit(old, new) | touched_by_edit(new, old);
    for (const struct entry *entry = old->entries; entry < old->entries + old->count; entry++) {
        const struct entry *next = spec_entry_of(new, entry->name);
        if (starts_first(entry) && starts_first(next) && is_same_kind(entry->service, next->service))
            touched &= ~bit_of(entry);
        if (next && next->service && entry->service && next->service->autostart != entry->service->autostart)
            touched |= bit_of(entry);
    }
    for (entries known = 0; known != touched;) {
        known = touched;
        for (const struct spec *spec = old; spec; spec = spec == old ? new : NULL)
            for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
                struct ties ties = entry_ties(spec, entry);
                bool is_taken = (ties.restarts_with & touched) || (touched & bit_of(entry));
                touched |= is_taken ? ties.is : 0;
            }
    }
    return touched;
}

static void demand_readiness(struct world *world, const struct spec *new)
{
    entries excused = disruptive(world->stack.spec, new);
    EACH (record, world->records) {
        const struct node *node = record->node;
        if (!node_is_service(node) || !starts_first(node->def.entry) || (excused & bit_of(node->def.entry)))
            continue;
        int replicas = spec_entry_of(new, record->name)->service->replicas;
        record->must_stay_ready =
            replicas == node->def.entry->service->replicas || node->def.number <= replicas;
    }
}

static void end_demands(struct world *world)
{
    world->awaits_rollback = world->forbids_jobs = false;
    EACH (record, world->records)
        record->must_stay_ready = false;
}

static bool take_step(struct world *world)
{
    bool has_moved = !world->broken_rule && (world_progress(world) || world_await_monitor(world));
    world_obey(world);
    return has_moved;
}

/* Its success ends a supervisor, and so other services. */
static bool has_intrinsic_job(const struct spec *spec)
{
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        if (entry->service && service_is_job(entry->service) && entry->restart == RESTART_INTRINSIC)
            return true;
    return false;
}

static void kill_in_mid_deploy(struct world *world, bool was_scaled_to_zero)
{
    end_demands(world);
    world_adopt(world);
    if (chance(&world->dice, 50))
        world->design = world->earlier_design;
    world->next_stack = world_load(world);
    bool may_end = has_intrinsic_job(world->next_stack.spec);
    world_boot(world);
    world_obey(world);
    calm_down(world);
    const char *rule = "after a kill in mid-update there is one process for each instance";
    EACH (record, world->records) {
        const struct node *node = record->node;
        if (world->is_stopping || may_end || !node->desired.selected)
            continue;
        int instances = 0;
        EACH_CHILD (instance, node)
            instances++;
        if (node_is_service(node))
            require(world, record->life == LIFE_READY || node_is_finished_job(node), rule, record->name);
        else if (node_is_pool(node) && !node_is_template(node))
            require(world, instances == node->def.number && (instances > 0 || was_scaled_to_zero), rule,
                    record->name);
    }
}

static void fail_in_mid_deploy(struct world *world, struct record *victim, uint64_t before)
{
    if (chance(&world->dice, 30))
        process_fault(world, victim);
    else
        process_exit(world, victim, REASON_CRASH);
    uint64_t rollbacks = world->tally->rollbacks;
    world->awaits_rollback = true;
    world_obey(world);
    calm_down(world);
    if (world->is_stopping)
        return;
    const char *rule = "a failed reload leaves exactly the earlier configuration";
    require(world, world->tally->rollbacks > rollbacks && world->last_reply == REPLY_ROLLED_BACK, rule, "");
    require(world, configuration(world) == before, rule, "");
}

void try_deploy(struct world *world)
{
    if (world->may_be_stale || ends_by_itself(world))
        return;
    uint64_t before = configuration(world);
    bool has_empty_pool = false;
    EACH (record, world->records)
        has_empty_pool |=
            node_is_pool(record->node) && !node_is_template(record->node) && record->node->def.number == 0;
    struct stack stack = operator_edit(world);
    bool may_end = has_intrinsic_job(stack.spec);
    if (!may_end)
        demand_readiness(world, stack.spec);
    operator_reload(world, stack);
    world_obey(world);

    int odds = 3 + roll(&world->dice, 30);
    bool kills = chance(&world->dice, 25);
    for (int steps = 0; steps < MAX_DEPLOY_STEPS && !may_end && !world->is_stopping; steps++) {
        struct record *victim = random_on_trial(world);
        bool is_time = core_deploy_state(world->core) && chance(&world->dice, odds);
        if (is_time && kills) {
            kill_in_mid_deploy(world, has_empty_pool);
            break;
        }
        if (is_time && victim && !victim->node->def.allows_failure) {
            fail_in_mid_deploy(world, victim, before);
            break;
        }
        if (!take_step(world))
            break;
    }
    calm_down(world);
    end_demands(world);
}
