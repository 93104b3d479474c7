/* The course of one schedule: a storm of random events, a calm in which all must heal, and a shutdown. */
#include "world.h"

enum happening {
    HAPPENING_PROGRESS,
    HAPPENING_EXIT,
    HAPPENING_FAULT,
    HAPPENING_UPDATE_FAULT,
    HAPPENING_TIME,
    HAPPENING_COMMAND,
    HAPPENING_SCALING,
    HAPPENING_CHILD,
    HAPPENING_RELOAD,
    HAPPENING_ADOPTION,
    HAPPENING_ECHO,
    HAPPENING_FORECAST,
    HAPPENING_CALM,
    HAPPENING_COUNT,
};

struct record *random_process(struct world *world)
{
    struct record *chosen = NULL;
    int candidates = 0;
    EACH (record, world->records)
        if (record->invocation && roll(&world->dice, ++candidates) == 0)
            chosen = record;
    return chosen;
}

static void crash(struct world *world, struct record *record, bool leaves_something)
{
    if (!record)
        return;
    world->tally->crashes++;
    if (record->previous.invocation && chance(&world->dice, 40)) {
        if (leaves_something && record->previous.life == LIFE_READY)
            previous_fault(world, record);
        else
            previous_exit(world, record, roll(&world->dice, REASON_COUNT));
    } else if (leaves_something && record->life <= LIFE_READY && record->run <= LIFE_READY)
        process_fault(world, record);
    else
        process_exit(world, record,
                     chance(&world->dice, 50) ? REASON_CRASH : roll(&world->dice, REASON_COUNT));
}

struct record *random_on_trial(struct world *world)
{
    struct record *chosen = NULL;
    int candidates = 0;
    EACH (record, world->records)
        if (record->invocation && !record->node->pending.stop_due &&
            record->node->update.trial == TRIAL_RUNNING && roll(&world->dice, ++candidates) == 0)
            chosen = record;
    return chosen;
}

static struct node *random_pool(struct world *world)
{
    struct node *node = random_node(world);
    for (int tries = 0; tries < 6 && node->def.kind != NODE_POOL; tries++)
        node = random_node(world);
    return node;
}

/* The file may have changed, and processes may have died, while there was no supervisor. */
static void take_over(struct world *world)
{
    world_adopt(world);
    if (chance(&world->dice, 40))
        world->next_stack = operator_edit(world);
    bool boots_first = chance(&world->dice, 50);
    if (boots_first)
        world_boot(world);
    EACH (record, world->records)
        if (record->invocation && chance(&world->dice, 10))
            process_exit(world, record, REASON_CRASH);
    if (!boots_first)
        world_boot(world);
}

static void happen(struct world *world, enum happening happening)
{
    static const millis durations[] = {1, 60, 100, 700, 1000, 5001, 11000};
    struct dice *dice = &world->dice;
    switch (happening) {
    case HAPPENING_PROGRESS:
        if (!world_progress(world))
            world_pass_time(world, 100);
        break;
    case HAPPENING_EXIT:
    case HAPPENING_FAULT:
        crash(world, random_process(world), happening == HAPPENING_FAULT);
        break;
    case HAPPENING_UPDATE_FAULT:
        crash(world, random_on_trial(world), chance(dice, 30));
        break;
    case HAPPENING_TIME:
        world_pass_time(world, durations[roll(dice, COUNT_OF(durations))]);
        if (chance(dice, 30))
            operator_withdraw(world);
        break;
    case HAPPENING_COMMAND: {
        enum verb verb = roll(dice, VERB_WAIT + 1);
        struct node *second = chance(dice, 15) ? random_node(world) : NULL;
        operator_call(world, verb, random_node(world), second);
        break;
    }
    case HAPPENING_SCALING: {
        struct node *pool = random_pool(world);
        operator_call(world, node_is_template(pool) ? VERB_CHILD_START : VERB_SCALE, pool, NULL);
        break;
    }
    case HAPPENING_CHILD: {
        enum verb verb = VERB_CHILD_START + roll(dice, VERB_COUNT - VERB_CHILD_START);
        operator_call(world, verb, random_node(world), NULL);
        break;
    }
    case HAPPENING_RELOAD:
        operator_reload(world, operator_edit(world));
        break;
    case HAPPENING_ADOPTION:
        take_over(world);
        break;
    case HAPPENING_ECHO:
        if (world->records)
            process_echo(world, world->records[roll(dice, (int)arrlen(world->records))]);
        break;
    case HAPPENING_FORECAST:
        try_any_forecast(world);
        break;
    default:
        calm_down(world);
        experiment(world);
    }
}

static void storm(struct world *world)
{
    static const int most[HAPPENING_COUNT] = {60, 20, 8, 12, 10, 20, 12, 20, 10, 4, 4, 6, 4};
    int weights[HAPPENING_COUNT], total = 0;
    for (enum happening each = 0; each < HAPPENING_COUNT; each++) {
        bool is_left_out = each != HAPPENING_PROGRESS && chance(&world->dice, 35);
        is_left_out |= each == HAPPENING_UPDATE_FAULT && !world->design.odds.update;
        weights[each] = is_left_out ? 0 : most[each] / 4 + roll(&world->dice, most[each]);
        total += weights[each];
    }
    for (int left = 1 + roll(&world->dice, 100); left > 0 && !world->is_finished && !world->broken_rule;
         left--) {
        enum happening happening = 0;
        for (int lot = roll(&world->dice, total); lot >= weights[happening]; happening++)
            lot -= weights[happening];
        happen(world, happening);
        /* One iteration of an event loop may bring several things. */
        while (chance(&world->dice, 10))
            if (!world_progress(world) || chance(&world->dice, 30))
                crash(world, random_process(world), false);
        world_obey(world);
    }
}

const char *play_schedule(uint64_t seed, bool is_traced, struct tally *tally)
{
    struct world world = {.dice = {seed}, .step = 1, .is_traced = is_traced, .tally = tally};
    world.design = world.earlier_design = design_new(&world.dice);
    world.stack = world_load(&world);
    world.shape = world.stack.spec;
    world.core = core_new(world.stack.plan);
    if (chance(&world.dice, 10))
        check_shortcut(&world);
    world_boot(&world);
    world_obey(&world);
    if (chance(&world.dice, 75))
        calm_down(&world);
    storm(&world);
    while (chance(&world.dice, 65) && !world.is_stopping && !world.broken_rule) {
        calm_down(&world);
        start_all(&world);
        experiment(&world);
    }
    if (chance(&world.dice, 30))
        experiment_with_hold(&world);
    if (!world.is_stopping || chance(&world.dice, 50)) {
        trace(&world, "down");
        world.ending = world.is_finished ? world.ending : ENDING_ASKED;
        core_shut_down(world.core);
        world_obey(&world);
    }
    let_processes_finish(&world);
    check_finish(&world);
    world_release(&world);
    return world.broken_rule;
}
