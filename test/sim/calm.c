/* With no faults and one thing at a time, much more can be demanded. */
#include "world.h"

/* An intrinsic job restarts its supervisors until the root gives up, and each level multiplies the steps. */
enum { MAX_CALM_STEPS = 100000, MAX_CALM_DELAYS = 20, MAX_CRASHES_IN_A_ROW = 100 };

void let_processes_finish(struct world *world)
{
    for (int steps = 0; !world->broken_rule && (world_progress(world) || world_await_monitor(world));
         steps++) {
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

bool is_all_up(const struct world *world)
{
    EACH (record, world->records)
        if (record->node->pending.start_due || node_is_delayed(record->node) || record->node->desired.hold ||
            (node_is_service(record->node) && record->life != LIFE_READY &&
             !(record->node->def.is_job && record->node->actual.outcome == OUTCOME_DONE)))
            return false;
    return !world->is_stopping;
}

bool ends_by_itself(const struct world *world)
{
    EACH (record, world->records)
        if (record->node->def.is_job && record->node->def.restart == RESTART_INTRINSIC)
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
    require(world, world->last_reply == REPLY_DONE, "`start` brings everything back", "root");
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

/* Each supervisor above a service multiplies the crashes that it may have at one instant. */
static void try_crash_loop(struct world *world, const struct node *victim)
{
    int allowed = 1;
    for (const struct node *level = victim; level->parent && allowed <= MAX_CRASHES_IN_A_ROW;
         level = level->parent) {
        /* When an intrinsic group gives up, its parent ends without counting or backing off. */
        if (level != victim && level->def.restart == RESTART_INTRINSIC)
            continue;
        allowed *= node_limit(level).max_restarts + 1;
        if (level->parent->def.policy->on_limit == ON_LIMIT_BACKOFF)
            break;
    }
    if (victim->def.is_added || victim->def.is_periodic || allowed > MAX_CRASHES_IN_A_ROW)
        return;
    struct record *record = victim->user;
    for (; record->life == LIFE_READY && !world->broken_rule; allowed--) {
        require(world, allowed > 0, "no crash loop escapes the limits", record->name);
        process_exit(world, record, REASON_CRASH);
        world_obey(world);
        let_processes_finish(world);
    }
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
    if (!play_out(world) || world->options.exit_with.count)
        return;
    EACH (record, world->records)
        require(world, record->started_at < since, "adoption restarts nothing", record->name);
}

static bool is_fit_for_experiment(const struct world *world)
{
    return is_all_up(world) && !world->options.exit_with.count && arrlen(world->calls) == 0;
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
    if (world->design.odds.update && chance(&world->dice, 40)) {
        try_deploy(world);
        return;
    }
    switch (roll(&world->dice, 8)) {
    case 0:
        try_reload(world);
        break;
    case 1:
        try_request(world, VERB_RESTART, random_node(world));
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
