/* Forecasts, in whatever state the stack is, against what then happens if no further fault occurs. */
#include <stdio.h>
#include <string.h>

#include "core/forecast.h"
#include "core/simulation.h"
#include "spec/compare.h"
#include "world.h"

enum { MAX_STEP_DELAYS = 20, MAX_UPDATE_ROUNDS = 1000 };

/* A service as it was when the forecast was made. */
struct baseline {
    char name[32];
    unsigned serial, starts;
    bool was_live, was_up, was_leaving;
    bool starts_anyway, is_up_anyway; /* by what was under way */
    entries needs;                    /* with itself and its groups */
    struct ties ties;
};

struct forecast_trial {
    struct baseline *baselines;
    uint64_t fingerprint;
    uint64_t rollbacks;
    unsigned blocked_updates, last_serial;
    bool was_in_motion, was_updating, was_at_rest, was_all_up;
    bool had_intrinsic_job; /* an instance of a template is forgotten when it has finished */
    struct forecast forecast;
};

static void trial_release(struct forecast_trial *trial)
{
    arrfree(trial->baselines);
    forecast_release(&trial->forecast);
}

static bool is_up(const struct record *record)
{
    return record->life != LIFE_NONE || node_is_finished_job(record->node);
}

static void note_start(struct simulation *simulation, const struct action *action)
{
    (void)simulation;
    struct node *node = action->node;
    if (node && node->user && action->kind == (node->def.is_periodic ? ACTION_SCHEDULED : ACTION_START))
        ((struct baseline *)node->user)->starts_anyway = true;
}

static void note_what_is_under_way(const struct world *world, struct baseline *baselines)
{
    AUTO_SIMULATION struct simulation control = simulation_copy(world->core);
    control.observe = note_start;
    EACH (baseline, baselines)
        core_find(control.core, baseline.name)->user = &baselines[baseline_index];
    simulation_run_until(&control, FOREVER);
    EACH_IN_SUBTREE (node, core_root(control.core))
        if (node->user)
            ((struct baseline *)node->user)->is_up_anyway = !node_is_down(node) || node_is_finished_job(node);
}

static entries needs_and_self(const struct world *world, const struct node *node)
{
    return all_needs(world, node) | ties_of(world, node).is;
}

static struct forecast_trial trial_begin(struct world *world)
{
    struct forecast_trial trial = {.fingerprint = fingerprint(world),
                                   .rollbacks = world->tally->rollbacks,
                                   .blocked_updates = world->blocked_updates,
                                   .last_serial = world->last_serial};
    trial.was_updating = core_is_updating(world->core);
    trial.was_at_rest = !world->next_stack.plan && arrlen(world->calls) == 0 && !trial.was_updating &&
                        core_root(world->core)->wait.progress == PROGRESS_IDLE;
    trial.had_intrinsic_job = ends_by_itself(world);
    trial.was_all_up = trial.was_at_rest && is_all_up(world);
    ARRAY_CLEAR(world->deeds);
    EACH (record, world->records) {
        if (!node_is_service(record->node))
            continue;
        struct baseline baseline = {.serial = record->serial,
                                    .starts = record->starts,
                                    .was_live = record->life != LIFE_NONE,
                                    .was_up = is_up(record),
                                    .was_leaving = record->node->desired.leaving,
                                    .needs = needs_and_self(world, record->node),
                                    .ties = ties_of(world, record->node)};
        snprintf(baseline.name, sizeof baseline.name, "%s", record->name);
        trial.was_in_motion |=
            record->life == LIFE_STARTING || record->life == LIFE_STOPPING || record->previous.life;
        arrput(trial.baselines, baseline);
    }
    note_what_is_under_way(world, trial.baselines);
    return trial;
}

static void trial_expect(struct world *world, struct forecast_trial *trial, struct forecast forecast)
{
    trial->forecast = forecast;
    EACH (effect, forecast.effects)
        trace(world, "forecast: %s %s, which %s", effect_names[effect.kind], effect.name, effect.reason);
    EACH (step, forecast.steps)
        trace(world, "forecast step: %s %s", step.verb, step.name);
    require(world, fingerprint(world) == trial->fingerprint, "a forecast changes nothing", "");
}

static bool lists(const struct forecast_trial *trial, const char *name, enum effect_kind kind)
{
    EACH (effect, trial->forecast.effects)
        if (effect.kind == kind && strcmp(effect.name, name) == 0)
            return true;
    return false;
}

/* NULL if it has been removed. */
static struct record *record_now(const struct world *world, const struct baseline *baseline)
{
    EACH (record, world->records)
        if (record->serial == baseline->serial)
            return record;
    return NULL;
}

static bool is_as_forecast(const struct forecast_trial *trial, const struct baseline *before,
                           const struct record *now)
{
    bool ends_up = now && is_up(now), has_started = ends_up && now->starts > before->starts;
    if (lists(trial, before->name, EFFECT_STOP))
        return !ends_up;
    if (lists(trial, before->name, EFFECT_RESTART))
        return has_started && before->was_up;
    if (lists(trial, before->name,
              EFFECT_START)) /* one that was being removed goes, and another takes its name */
        return now ? has_started && !before->was_up : before->was_leaving;
    if (has_started)
        return before->starts_anyway && before->is_up_anyway;
    return ends_up || !before->was_live || !before->is_up_anyway;
}

/* The order of the steps depends on that of the answers, so these come as a forecast assumes: at once. */
static void check_steps(struct world *world, const struct forecast_step *steps)
{
    for (ptrdiff_t left = arrlen(steps) + MAX_STEP_DELAYS; left > 0 && !world->broken_rule; left--) {
        if (!world_progress_all(world) && core_awaits_time(world->core))
            world_pass_time(world, core_deadline(world->core) - world->now);
        world_obey(world);
        if (arrlen(world->deeds) >= arrlen(steps) && !core_is_updating(world->core))
            break;
    }
    calm_down(world);
    if (core_awaits_time(world->core) || ends_by_itself(world))
        return;
    const char *rule = "an update takes the steps of its forecast";
    require(world, arrlen(world->deeds) == arrlen(steps), rule, "");
    EACH (step, steps) {
        if (world->broken_rule)
            return;
        const struct deed *deed = &world->deeds[step_index];
        require(world, strcmp(step.verb, deed->verb) == 0 && strcmp(step.name, deed->name) == 0, rule,
                step.name);
    }
}

static bool is_affected(const struct forecast_trial *trial, const char *name)
{
    EACH (affected, trial->forecast.affected)
        if (strcmp(affected, name) == 0)
            return true;
    return false;
}

/* Whether an edge to a pool, or to a service that rolls, is affected depends on the timing. */
static void check_affected(struct world *world, const struct forecast_trial *trial)
{
    entries surely_down = 0, perhaps_down = 0;
    EACH (baseline, trial->baselines) {
        const struct record *record = record_now(world, &baseline);
        if (!record || record->starts > baseline.starts || record->life != LIFE_READY)
            perhaps_down |= baseline.ties.is;
        if (record && baseline.was_live && (record->starts > baseline.starts || record->life != LIFE_READY) &&
            !node_is_instance(record->node) && !record->node->def.has_update &&
            !record->node->def.is_periodic)
            surely_down |= baseline.ties.is;
    }
    EACH (baseline, trial->baselines) {
        const struct record *record = record_now(world, &baseline);
        bool runs_on = record && record->life == LIFE_READY && record->starts == baseline.starts;
        entries loose = (baseline.ties.needs & ~baseline.ties.restarts_with) | baseline.ties.follows;
        bool is_right = is_affected(trial, baseline.name)
                            ? runs_on && ((baseline.ties.needs | loose) & perhaps_down)
                            : !runs_on || !(loose & surely_down);
        require(world, is_right, "a forecast lists who runs on without what it follows", baseline.name);
    }
}

/* False if there is nothing to compare: the stack cannot come to rest, or the result depends on whether an
 * intrinsic job finishes first, or on how far a deploy had come when it met a dependency that was failing. */
static bool trial_check(struct world *world, const struct forecast_trial *trial, const char *rule)
{
    world_obey(world);
    /* What is under way races with the event's effects, and a forecast assumes that it finishes first. */
    if (trial->was_in_motion) {
        world_progress_all(world);
        world_obey(world);
    }
    /* So does the rest of an update, and a plain reload's wait for its stops: what either restarts at its end
     * depends on what is ready by then. */
    bool races = trial->was_updating || (trial->was_in_motion && !core_deploy_state(world->core));
    for (int left = MAX_UPDATE_ROUNDS; left > 0 && races && core_is_updating(world->core); left--) {
        if (world->broken_rule || (!world_progress_all(world) && !world_await_monitor(world)))
            break;
        world_obey(world);
    }
    if (trial->forecast.steps && trial->was_at_rest && !trial->was_in_motion)
        check_steps(world, trial->forecast.steps);
    calm_down(world);
    if (core_awaits_time(world->core) || ends_by_itself(world) || trial->had_intrinsic_job ||
        (world->tally->rollbacks > trial->rollbacks &&
         (!trial->was_updating || world->blocked_updates > trial->blocked_updates)))
        return false;
    world->tally->forecasts++;
    if (trial->was_all_up)
        check_affected(world, trial);
    EACH (baseline, trial->baselines) {
        const struct record *record = record_now(world, &baseline);
        bool races_shutdown = world->is_stopping && record && record->node->def.is_job;
        /* A rollback that is under way may remove it, and the next reload bring back its name. */
        bool is_ambiguous = !record && trial->was_updating;
        require(world, races_shutdown || is_ambiguous || is_as_forecast(trial, &baseline, record), rule,
                baseline.name);
    }
    EACH (effect, trial->forecast.effects) {
        struct node *node = core_find(world->core, effect.name);
        require(world, effect.kind == EFFECT_STOP || world->is_stopping || (node && is_up(node->user)), rule,
                effect.name);
    }
    return true;
}

void try_crash(struct world *world, struct record *victim)
{
    AUTO(trial_release) struct forecast_trial trial = trial_begin(world);
    trial_expect(world, &trial, forecast_crash(world->core, victim->node));
    process_exit(world, victim, REASON_CRASH);
    trial_check(world, &trial, "a crash does what its forecast says");
}

void try_request(struct world *world, enum verb verb, struct node *node)
{
    static const struct {
        struct forecast (*forecast)(const struct core *core, struct node *node);
        const char *rule;
    } kinds[] = {[VERB_START] = {forecast_start, "`start` does what its forecast says"},
                 [VERB_STOP] = {forecast_stop, "`stop` does what its forecast says"},
                 [VERB_RESTART] = {forecast_restart, "`restart` does what its forecast says"}};
    AUTO(trial_release) struct forecast_trial trial = trial_begin(world);
    trial_expect(world, &trial, kinds[verb].forecast(world->core, node));
    require(world, operator_call(world, verb, node, NULL) == trial.forecast.refused, kinds[verb].rule, "");
    entries named = 0, sharing = 0;
    EACH_IN_SUBTREE (each, node)
        named |= ties_of(world, each).is;
    if (!trial_check(world, &trial, kinds[verb].rule) || !trial.was_all_up || world->is_stopping)
        return;
    sharing = touched_by_edit(world->shape, world->shape);
    EACH (baseline, trial.baselines) {
        const struct record *record = record_now(world, &baseline);
        if (record && record->node->def.entry && !(baseline.needs & (named | sharing)))
            require(world, record->starts == baseline.starts && is_up(record),
                    "an edge with `restart: false` takes nobody along", baseline.name);
    }
}

entries touched_by_edit(const struct spec *one, const struct spec *other)
{
    entries touched = 0;
    for (const struct entry *entry = one->entries; entry < one->entries + one->count; entry++) {
        int index = spec_find(other, entry->name);
        AUTO(spec_change_release) struct spec_change change = {.needs_restart = true};
        if (index != UNSET)
            change = spec_compare(one, entry, other, &other->entries[index]);
        if (change.needs_restart || entry->shares_state_with.count)
            touched |= bit_of(entry);
        EACH_REFERENCE (edge, entry->shares_state_with)
            touched |= bit_of(&one->entries[edge->target]);
    }
    return touched;
}

static entries those_not_up(const struct world *world)
{
    entries down = 0;
    EACH (record, world->records) {
        const struct node *node = record->node;
        bool is_down = (node_is_service(node) && !is_up(record)) ||
                       ((node_is_service(node) || node_is_pool(node)) && !node->desired.selected);
        if (is_down || node->wait.own != PROGRESS_IDLE || node->actual.version != VERSION_RECORDED)
            down |= ties_of(world, node).is;
    }
    return down;
}

void try_reload(struct world *world)
{
    AUTO(trial_release) struct forecast_trial trial = trial_begin(world);
    struct stack stack = operator_edit(world);
    const struct spec *before = world->stack.spec, *after = stack.spec;
    entries causes = touched_by_edit(before, after) | touched_by_edit(after, before) | those_not_up(world);
    /* A child that was added by hand goes if the file takes its name, and so changes its groups. */
    EACH (record, world->records)
        if (!record->node->def.entry && spec_find(after, record->name) != UNSET)
            causes |= ties_of(world, record->node).is;
    EACH (record, world->records)
        if (causes & needs_and_self(world, record->node) && record->node->def.entry)
            causes |= bit_of(record->node->def.entry);
    trial_expect(world, &trial, forecast_reload(world->core, stack.plan));
    operator_reload(world, stack);

    const char *rule = "a reload does what its forecast says";
    if (!trial_check(world, &trial, rule))
        return;
    EACH (record, world->records)
        if (!trial.was_updating && record->serial > trial.last_serial && record->starts && is_up(record))
            require(world, lists(&trial, record->name, EFFECT_START), rule, record->name);
    EACH (baseline, trial.baselines) {
        const struct record *record = record_now(world, &baseline);
        if (trial.was_at_rest && record && record->node->def.entry && !baseline.starts_anyway &&
            lists(&trial, baseline.name, EFFECT_RESTART))
            require(world, causes & (baseline.needs | needs_and_self(world, record->node)),
                    "a reload restarts only what has changed, and its dependents", baseline.name);
    }
}

void try_any_forecast(struct world *world)
{
    struct record *victim = random_process(world);
    int kind = roll(&world->dice, 6);
    if (kind <= VERB_RESTART)
        try_request(world, kind, random_node(world));
    else if (kind > VERB_RESTART + 1 && victim)
        try_crash(world, victim);
    else if (!core_is_stopping(world->core))
        try_reload(world);
}

void check_shortcut(struct world *world)
{
    AUTO_SIMULATION struct simulation booted = simulation_boot(world->stack.plan, NULL);
    EACH_IN_SUBTREE (node, core_root(booted.core)) {
        if (!node->def.entry || node_is_instance(node))
            continue;
        struct impact_count count = forecast_count(booted.core, node);
        AUTO_FORECAST struct forecast crash = forecast_crash(booted.core, node);
        AUTO_OUTCOME struct crash_outcome outcome = forecast_outcome(booted.core, node);
        size_t stops = arrlenu(outcome.stopped);
        EACH (effect, crash.effects) {
            stops -= effect.kind == EFFECT_STOP;
            count.restarts -= effect.kind == EFFECT_RESTART;
            count.collateral -= effect.kind == EFFECT_RESTART && effect.is_collateral;
        }
        require(world, count.restarts == 0 && count.collateral == 0 && stops == 0,
                "the shortcut counts what a forecast lists", node->name);
    }
}
