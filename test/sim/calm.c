/* With no faults and one thing at a time, much more can be demanded. */
#include <string.h>

#include "core/forecast.h"
#include "world.h"

enum { MAX_CALM_STEPS = 5000, MAX_CALM_DELAYS = 12, MAX_CRASHES_IN_A_ROW = 100 };

void let_processes_finish(struct world *world)
{
    for (int steps = 0; !world->broken_rule && world_progress(world); steps++) {
        world_obey(world);
        require(world, steps < MAX_CALM_STEPS, "without faults a stack comes to rest", "");
    }
    check_rest(world);
}

void calm_down(struct world *world)
{
    let_processes_finish(world);
    for (int i = 0; i < MAX_CALM_DELAYS && core_awaits_time(world->core); i++) {
        world_pass_time(world, core_deadline(world->core) - world->now);
        world_obey(world);
        let_processes_finish(world);
    }
}

static bool is_all_up(const struct world *world)
{
    EACH (record, world->records)
        if (record->node->start_due || record->node->delay || record->node->hold ||
            (node_is_service(record->node) && record->life != LIFE_READY &&
             !(record->node->is_job && record->node->outcome == OUTCOME_DONE)))
            return false;
    return !world->is_stopping;
}

static bool ends_by_itself(const struct world *world)
{
    EACH (record, world->records)
        if (record->node->is_job && record->node->restart == RESTART_INTRINSIC)
            return true;
    return false;
}

/* Whatever has happened, `start` brings everything back. */
void start_all(struct world *world)
{
    if (world->is_stopping || ends_by_itself(world))
        return;
    operator_call(world, VERB_START, core_root(world->core), NULL);
    world_obey(world);
    let_processes_finish(world);
    if (world->is_stopping)
        return;
    require(world, world->last_answer == ANSWER_DONE, "`start` brings everything back", "root");
    EACH (record, world->records)
        if (node_is_service(record->node))
            require(world, record->life == LIFE_READY || node_state(record->node) == STATE_DONE,
                    "`start` brings everything back", record->name);
}

/* False if the stack has ended, or cannot come to rest. */
static bool play_out(struct world *world)
{
    world_obey(world);
    calm_down(world);
    return !world->is_stopping && !core_awaits_time(world->core) && !ends_by_itself(world);
}

static void expect(struct world *world, const struct effect *effects)
{
    EACH (record, world->records) {
        record->is_forecast = record->is_forecast_to_stop = false;
        record->was_present = true;
        record->was_up = record->life != LIFE_NONE;
    }
    EACH (effect, effects) {
        if (effect.kind == EFFECT_START)
            continue;
        struct record *record = record_of(world, core_find(world->core, effect.name));
        *(effect.kind == EFFECT_RESTART ? &record->is_forecast : &record->is_forecast_to_stop) = true;
    }
}

static void check_forecast(struct world *world, unsigned since, const char *rule)
{
    if (!play_out(world))
        return;
    world->tally->forecasts++;
    EACH (record, world->records) {
        bool has_restarted = record->started_at >= since;
        bool has_stopped = !has_restarted && record->life == LIFE_NONE;
        require(world, !record->was_present || record->is_forecast == has_restarted, rule, record->name);
        require(world, !record->was_up || record->is_forecast_to_stop == has_stopped, rule, record->name);
    }
}

static void try_crash(struct world *world, struct record *victim)
{
    AUTO_ARRAY struct effect *effects = forecast_crash(world->core, victim->node);
    expect(world, effects);
    process_exit(world, victim, REASON_CRASH);
    check_forecast(world, world->step, "a crash does what its forecast says");
}

/* Each supervisor above a service multiplies the crashes that it may have at one instant. */
static void try_crash_loop(struct world *world, const struct node *victim)
{
    int allowed = 1;
    for (const struct node *level = victim; level->parent && allowed <= MAX_CRASHES_IN_A_ROW;
         level = level->parent) {
        /* When an intrinsic group gives up, its parent ends without counting or backing off. */
        if (level != victim && level->restart == RESTART_INTRINSIC)
            continue;
        allowed *= node_limit(level).max_restarts + 1;
        if (level->parent->policy->on_limit == ON_LIMIT_BACKOFF)
            break;
    }
    if (victim->is_added || allowed > MAX_CRASHES_IN_A_ROW)
        return;
    struct record *record = victim->user;
    for (; record->life == LIFE_READY && !world->broken_rule; allowed--) {
        require(world, allowed > 0, "no crash loop escapes the limits", record->name);
        process_exit(world, record, REASON_CRASH);
        world_obey(world);
        let_processes_finish(world);
    }
}

static void try_restart(struct world *world, struct node *node)
{
    AUTO_ARRAY struct effect *effects = forecast_request(world->core, node, EFFECT_RESTART);
    expect(world, effects);
    operator_call(world, VERB_RESTART, node, NULL);
    check_forecast(world, world->step, "`restart` does what its forecast says");
}

static void try_stop_and_start(struct world *world, struct node *node)
{
    operator_call(world, VERB_STOP, node, NULL);
    if (!play_out(world))
        return;
    operator_call(world, VERB_START, node, NULL);
    if (play_out(world))
        require(world, is_all_up(world), "`start` brings back what `stop` took", node->name);
}

static void try_adoption(struct world *world)
{
    unsigned since = world->step;
    world_adopt(world);
    world_boot(world);
    if (!play_out(world) || world->options.exit_with)
        return;
    EACH (record, world->records)
        require(world, record->started_at < since, "adoption restarts nothing", record->name);
}

static const char *group_name(const struct spec *spec, const struct entry *entry)
{
    return entry->parent == UNSET ? "" : spec->entries[entry->parent].name;
}

/* Those that differ in any way, have moved, or share state. */
static entries touched_by_edit(const struct spec *before, const struct spec *after)
{
    entries touched = 0;
    for (size_t i = 0; i < before->count; i++) {
        const struct entry *old = &before->entries[i];
        int index = spec_find(after, old->name);
        if (index == UNSET || old->shares_state_with.count ||
            spec_entry_differs(before, old, after, &after->entries[index]) ||
            strcmp(group_name(before, old), group_name(after, &after->entries[index])) != 0)
            touched |= bit_of(old);
        EACH_REFERENCE (edge, old->shares_state_with)
            touched |= bit_of(&before->entries[edge->target]);
    }
    for (size_t i = 0; i < before->count; i++)
        for (int group = before->entries[i].parent; group != UNSET; group = before->entries[group].parent)
            touched |= touched & bit_of(&before->entries[group]) ? bit_of(&before->entries[i]) : 0;
    return touched;
}

static void try_reload(struct world *world)
{
    struct stack superseded = operator_edit(world);
    entries touched = touched_by_edit(world->stack.spec, world->next_stack.spec);
    AUTO_ARRAY struct effect *effects = forecast_reload(world->core, world->next_stack.plan);
    expect(world, effects);
    EACH (record, world->records)
        if (record->is_forecast && record->node->entry)
            require(world, touched & (all_needs(world, record->node) | ties_of(world, record->node).is),
                    "a reload restarts only what has changed, and its dependents", record->name);
    operator_reload(world, &superseded);
    check_forecast(world, world->step, "a reload does what its forecast says");
}

static bool is_fit_for_experiment(const struct world *world)
{
    return is_all_up(world) && !world->options.exit_with && arrlen(world->calls) == 0;
}

void experiment_with_hold(struct world *world)
{
    if (!is_fit_for_experiment(world))
        return;
    operator_call(world, VERB_STOP, random_node(world), NULL);
    if (play_out(world))
        try_reload(world);
}

void experiment(struct world *world)
{
    struct record *victim = random_process(world);
    if (!victim || !is_fit_for_experiment(world))
        return;
    switch (roll(&world->dice, 8)) {
    case 0:
        try_reload(world);
        break;
    case 1:
        try_restart(world, random_node(world));
        break;
    case 2:
        try_stop_and_start(world, random_node(world));
        break;
    case 3:
        try_adoption(world);
        break;
    case 4:
        try_crash_loop(world, victim->node);
        break;
    default:
        try_crash(world, victim);
    }
}
