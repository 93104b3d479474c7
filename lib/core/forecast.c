#include "core/forecast.h"

#include "core/reach.h"
#include "core/simulation.h"

#include <string.h>

const char *const effect_names[EFFECT_COUNT] = {
    [EFFECT_RESTART] = "restart", [EFFECT_STOP] = "stop", [EFFECT_START] = "start"};

struct question {
    enum { ASK_NOTHING, ASK_CRASH, ASK_EXIT, ASK_START, ASK_STOP, ASK_RESTART, ASK_RELOAD } kind;
    struct node *node;
    struct node **all; /* if several are named; the reasons then speak of `node`, which is the first */
    const struct plan *plan;
};

/* What becomes of one service in a copy. */
struct history {
    struct effect effect;
    struct node *original; /* NULL if it is new */
    bool is_listed, is_covered, is_removed, ends_up;
    bool is_interrupted; /* at some time neither it nor another instance of its pool is up */
    unsigned starts;
};

struct playback {
    struct simulation simulation;
    struct question question;
    struct arena *arena;
    struct history **existing; /* of the core's own services, in the order of its tree */
    struct history **touched;  /* in the order of their first actions */
    struct forecast_step *steps;
    bool has_update;
    refusal refused;
};

static const char *strategy_in_words(struct why why, struct arena *arena)
{
    const struct node *supervisor = why.supervisor;
    if (why.via == supervisor)
        return arena_printf(arena, "is under %s", supervisor->name);
    if (supervisor->def.kind == NODE_SHARED)
        return arena_printf(arena, "shares state with %s", why.via->name);
    return arena_printf(arena, "is %s %s in %s, which is %s",
                        supervisor->def.rules.restarts_all ? "with" : "after", why.via->name,
                        supervisor->name, strategy_names[supervisor->def.strategy]);
}

const char *why_in_words(struct why why, struct arena *arena)
{
    switch (why.kind) {
    case WHY_STRATEGY:
        return strategy_in_words(why, arena);
    case WHY_TERMINATION:
        return arena_printf(arena, "is under %s, which gives up", why.supervisor->name);
    case WHY_SHARING:
        return arena_printf(arena, "shares state with %s", why.via->name);
    case WHY_DEPENDENCY:
        return arena_printf(arena, "depends on %s", why.via->name);
    case WHY_CRASHED:
        return "crashes";
    case WHY_HELD:
        return "now needs a service that `stop` holds";
    default:
        return NULL;
    }
}

static struct history *history_of(struct playback *playback, struct node *service)
{
    if (!service->user) {
        struct history *history = service->user = ARENA_NEW(playback->arena, struct history, 1);
        history->effect.name = arena_strdup(playback->arena, service->name);
        history->effect.why = WHY_NAMED;
        if (node_is_instance(service) && service->parent)
            history->effect.pool = arena_strdup(playback->arena, service->parent->name);
    }
    return service->user;
}

static struct history *touch(struct playback *playback, struct node *service)
{
    struct history *history = history_of(playback, service);
    if (!history->is_listed)
        arrput(playback->touched, history);
    history->is_listed = true;
    return history;
}

/* The first `why` is kept: in an escalation it is the nearest. */
static void cover(struct playback *playback, struct node *service, struct why why)
{
    struct history *history = touch(playback, service);
    if (history->is_covered)
        return;
    history->is_covered = true;
    history->effect.why = why.kind;
    history->effect.reason = why_in_words(why, playback->arena);
    const struct node *via = why.via ? why.via : why.supervisor;
    history->effect.via = via ? arena_strdup(playback->arena, via->name) : NULL;
}

static void note_interruption(struct history *history, const struct node *service)
{
    bool has_ready_sibling =
        node_is_instance(service) && service->parent && service->parent->wait.instances_ready;
    history->is_interrupted |=
        history->original && node_is_up(history->original) && !node_is_up(service) && !has_ready_sibling;
}

static void note_step(struct playback *playback, const struct action *action, const char *name)
{
    struct forecast_step step = {.name = name};
    if (action->kind == ACTION_SCHEDULED || (action->kind == ACTION_START && !action->node->def.is_periodic))
        step.verb = action->node->def.is_job ? "run" : "start";
    else if (action->kind == ACTION_STOP || action->kind == ACTION_UNSCHEDULED)
        step.verb = "stop";
    else if (action->kind == ACTION_TEAR_DOWN)
        step.verb = "teardown";
    else if (action->kind == ACTION_MONITORING)
        step = (struct forecast_step){"monitor", name, action->delay};
    if (step.verb)
        arrput(playback->steps, step);
    playback->has_update |= action->kind == ACTION_UPDATING;
}

static void observe(struct simulation *simulation, const struct action *action)
{
    struct playback *playback = CONTAINER_OF(simulation, struct playback, simulation);
    struct node *node = action->node;
    if (action->kind == ACTION_SAVE || action->kind == ACTION_REPLY || !node || !node_is_service(node))
        return;
    if (action->kind == ACTION_COVERED)
        cover(playback, node, action->why);
    struct history *history = touch(playback, node);
    history->starts += action->kind == (node->def.is_periodic ? ACTION_SCHEDULED : ACTION_START);
    history->is_removed |= action->kind == ACTION_FORGET;
    note_interruption(history, node);
    note_step(playback, action, history->effect.name);
}

static refusal ask(struct playback *playback)
{
    struct core *core = playback->simulation.core;
    struct question question = playback->question;
    AUTO_ARRAY struct node **named = NULL;
    EACH (node, question.all)
        arrput(named, core_find(core, node->name));
    if (question.node && !named)
        arrput(named, core_find(core, question.node->name));
    switch (question.kind) {
    case ASK_CRASH:
        if (node_is_service(*named))
            cover(playback, *named, (struct why){.kind = WHY_CRASHED});
        core_pretend_crash(core, *named);
        return NULL;
    case ASK_EXIT:
        core_exited(core, *named, (*named)->actual.invocation, REASON_NORMAL);
        return NULL;
    case ASK_START:
        return core_start(core, 0, named);
    case ASK_STOP:
        return core_stop(core, 0, named);
    case ASK_RESTART:
        return core_restart(core, 0, named);
    case ASK_RELOAD:
        return core_reload(core, 0, question.plan);
    default:
        return NULL;
    }
}

static void playback_release(struct playback *playback)
{
    arrfree(playback->existing);
    arrfree(playback->touched);
    arrfree(playback->steps);
}

static struct playback play(const struct core *core, struct question question, struct arena *arena)
{
    struct playback playback = {.simulation = simulation_copy(core), .question = question, .arena = arena};
    struct core *copy = playback.simulation.core;
    playback.simulation.observe = observe;
    EACH_IN_SUBTREE (node, copy->root)
        if (node_is_service(node)) {
            arrput(playback.existing, history_of(&playback, node));
            arrlast(playback.existing)->original = core->nodes[node->index];
        }
    playback.refused = ask(&playback);
    simulation_run_until(&playback.simulation, FOREVER);
    EACH_IN_SUBTREE (node, copy->root)
        if (node_is_service(node)) {
            struct history *history = history_of(&playback, node);
            history->ends_up = !node_is_down(node) || node_is_finished_job(node);
            note_interruption(history, node);
            /* One that was waiting to start, or was stopping already, can stay down with no action. */
            const struct node *before = history->original;
            if (before && !history->ends_up &&
                (!node_is_down(before) || (node->desired.hold && node_is_active(before))))
                touch(&playback, node);
        }
    simulation_release(&playback.simulation);
    return playback;
}

/* What is under way would go on anyway, and is no effect of the event unless the event covers it or changes
 * it. */
static void drop_what_is_under_way(const struct core *core, struct playback *playback)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO(playback_release)
    struct playback control = play(core, (struct question){.kind = ASK_NOTHING}, &arena);
    EACH (history, playback->existing) {
        const struct history *anyway = control.existing[history_index];
        history->is_listed &= history->is_covered || history->starts != anyway->starts ||
                              history->ends_up != anyway->ends_up ||
                              history->is_removed != anyway->is_removed;
    }
}

/* EFFECT_COUNT if nothing happens to it. */
static enum effect_kind kind_of(const struct history *history, struct question question)
{
    const struct node *before = history->original;
    if (!history->is_listed || (!before && question.kind != ASK_RELOAD))
        return EFFECT_COUNT;
    if (before && history->is_removed && question.kind == ASK_RELOAD)
        return EFFECT_STOP;
    bool was_up = before && (!node_is_down(before) || node_is_finished_job(before));
    if (history->starts && history->ends_up)
        return was_up ? EFFECT_RESTART : EFFECT_START;
    /* `stop` also takes a finished job, and one that is waiting to start. */
    bool is_taken =
        before && (!node_is_down(before) || (question.kind == ASK_STOP && node_is_active(before)));
    return is_taken && !history->ends_up ? EFFECT_STOP : EFFECT_COUNT;
}

static const char *reload_reason(const struct core *core, const struct plan *plan,
                                 const struct history *history)
{
    const struct effect *effect = &history->effect;
    bool is_new = !history->original || !history->original->desired.selected;
    if (!history->is_removed && !is_new)
        return history->is_covered ? "has changed" : "was waiting for one that has changed";
    const struct node *pool = effect->pool ? core_find((struct core *)core, effect->pool) : NULL;
    int entry = pool ? spec_find(plan->spec, pool->name) : UNSET;
    if (entry != UNSET && node_is_pool(pool) && pool->desired.selected &&
        plan->nodes[plan->node_of_entry[entry]].kind == NODE_POOL)
        return "has another number of replicas";
    return history->is_removed ? "was removed" : "was added";
}

static void explain_reload(const struct core *core, const struct plan *plan, struct history *history)
{
    struct effect *effect = &history->effect;
    if (history->is_removed) {
        effect->why = WHY_NAMED;
        effect->reason = NULL;
    }
    if (!effect->reason)
        effect->reason = reload_reason(core, plan, history);
    const struct node *before = history->original;
    bool is_resized = history->is_removed && strcmp(effect->reason, "was removed") != 0;
    if (before && before->desired.selected && !is_resized)
        effect->pool = NULL;
}

static void explain(struct playback *playback, const struct reach *dependents, struct history *history)
{
    struct effect *effect = &history->effect;
    const char *named = playback->question.node->name;
    ptrdiff_t position = node_set_find(&dependents->set, history->original);
    effect->pool = NULL;
    effect->is_collateral = position < 0 && effect->kind != EFFECT_START;
    if (effect->reason)
        return;
    if (position >= 0)
        effect->reason = why_in_words(dependents->why[position], playback->arena);
    else if (effect->kind == EFFECT_START)
        effect->reason = arena_printf(playback->arena, "is needed by %s, or by what depends on it", named);
    else
        effect->reason = "stops with the stack, or with its domain";
    effect->reason = effect->reason ? effect->reason : "is named";
}

/* The nodes that an edge could name to reach something that goes down. */
static struct node_set going_down(const struct playback *playback)
{
    struct node_set down = {0};
    EACH (history, playback->existing)
        if (history->is_interrupted && history->is_listed)
            for (struct node *level = history->original; level && node_set_add(&down, level);)
                level = level->parent;
    return down;
}

static const char **affected_by(const struct core *core, const struct playback *playback)
{
    AUTO_SET struct node_set down = going_down(playback), following = {0};
    const char **affected = NULL;
    EACH_IN_SUBTREE (node, core->root) {
        if (node_set_has(&following, node->parent))
            node_set_add(&following, node);
        EACH (edge, node->def.needs)
            if (edge.kind != EDGE_DEPENDS_ON && node_set_has(&down, edge.node))
                node_set_add(&following, node);
    }
    EACH (history, playback->existing)
        if (node_set_has(&following, history->original) && node_is_up(history->original) &&
            history->ends_up && !history->starts)
            arrput(affected, history->effect.name);
    return affected;
}

static bool is_at_rest(const struct core *core)
{
    EACH (node, core->nodes)
        if (node->wait.own != PROGRESS_IDLE)
            return false;
    return !core->queue && arrlen(core->requests) == 0 && core->stage == STAGE_RUNNING;
}

static struct forecast forecast(const struct core *core, struct question question)
{
    struct forecast forecast = {0};
    AUTO(playback_release) struct playback playback = play(core, question, &forecast.arena);
    AUTO_REACH struct reach dependents =
        question.node ? reach_from_one(question.node, WHY_NAMED, FOLLOW_DEPENDENTS) : (struct reach){0};
    forecast.refused = playback.refused;
    if (!is_at_rest(core))
        drop_what_is_under_way(core, &playback);
    EACH (history, playback.touched) {
        history->effect.kind = kind_of(history, question);
        if (history->effect.kind == EFFECT_COUNT)
            continue;
        if (question.plan)
            explain_reload(core, question.plan, history);
        else
            explain(&playback, &dependents, history);
        arrput(forecast.effects, history->effect);
    }
    forecast.affected = affected_by(core, &playback);
    if (playback.has_update) {
        forecast.steps = playback.steps;
        playback.steps = NULL;
    }
    return forecast;
}

struct node *forecast_victim(struct node *node)
{
    return node_is_pool(node) ? node->children : node;
}

struct forecast forecast_crash(const struct core *core, struct node *node)
{
    struct node *victim = forecast_victim(node);
    return victim ? forecast(core, (struct question){ASK_CRASH, .node = victim}) : (struct forecast){0};
}

struct forecast forecast_exit(const struct core *core, struct node *service)
{
    return forecast(core, (struct question){ASK_EXIT, .node = service});
}

struct forecast forecast_start(const struct core *core, struct node *node)
{
    return forecast(core, (struct question){ASK_START, .node = node});
}

struct forecast forecast_start_all(const struct core *core, struct node **nodes)
{
    return forecast(core, (struct question){ASK_START, .node = *nodes, .all = nodes});
}

struct forecast forecast_stop(const struct core *core, struct node *node)
{
    return forecast(core, (struct question){ASK_STOP, .node = node});
}

struct forecast forecast_restart(const struct core *core, struct node *node)
{
    return forecast(core, (struct question){ASK_RESTART, .node = node});
}

struct forecast forecast_reload(const struct core *core, const struct plan *plan)
{
    return forecast(core, (struct question){ASK_RELOAD, .plan = plan});
}

void forecast_release(struct forecast *forecast)
{
    arrfree(forecast->effects);
    arrfree(forecast->affected);
    arrfree(forecast->steps);
    arena_release(&forecast->arena);
}

struct crash_outcome forecast_outcome(const struct core *core, struct node *node)
{
    struct node *victim = forecast_victim(node);
    struct crash_outcome outcome = {0};
    if (!victim || core_crash_shortcut(core, victim, &outcome))
        return outcome;
    AUTO_FORECAST struct forecast crash = forecast_crash(core, node);
    EACH (effect, crash.effects) {
        struct node *service = core_find((struct core *)core, effect.name);
        if (effect.kind == EFFECT_RESTART)
            arrput(outcome.restarted, service);
        else if (effect.kind == EFFECT_STOP)
            arrput(outcome.stopped, service);
    }
    return outcome;
}

struct impact_count forecast_count(const struct core *core, struct node *node)
{
    AUTO_OUTCOME struct crash_outcome outcome = forecast_outcome(core, node);
    struct impact_count count = {.restarts = arrlenu(outcome.restarted)};
    if (!outcome.restarted)
        return count;
    AUTO_REACH struct reach dependents = reach_from_one(forecast_victim(node), WHY_NAMED, FOLLOW_DEPENDENTS);
    EACH (service, outcome.restarted)
        count.collateral += !node_set_has(&dependents.set, service);
    return count;
}
