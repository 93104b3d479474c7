#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/containers.h"
#include "control/protocol.h"
#include "core/forecast.h"
#include "core/simulation.h"
#include "load.h"

/* An exit that the command line asks for. */
struct scripted_exit {
    const char *name;
    millis time; /* since the end of boot */
    enum exit_reason reason;
    ptrdiff_t place;
};

struct playback {
    struct simulation simulation;
    millis began;
    json_t *events;   /* NULL if they are printed as they come */
    json_t *affected; /* as keys, by any of the exits; NULL if the file has no edge by which one could be */
    bool gave_up;
};

/* Takes over `more`, which holds further keys or is NULL. */
PRINTF(5)
static void add_event(struct playback *playback, const char *event, const char *name, json_t *more,
                      const char *format, ...)
{
    AUTO_JSON json_t *keys = more;
    AUTO_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);

    millis time = core_time(playback->simulation.core) - playback->began;
    if (!playback->events) {
        printf("%8s  %s %s\n", duration_format(time).text, name ? name : "the stack", message.bytes);
        return;
    }
    json_t *item = json_pack("{s:I, s:s, s:s*, s:s}", "time_ms", (json_int_t)time, "event", event, "name",
                             name, "message", message.bytes);
    if (keys)
        json_object_update(item, keys);
    json_array_append_new(playback->events, item);
}

static void add_termination(struct playback *playback, const struct action *action)
{
    const char *name = action->node->name, *child = action->other->name;
    json_t *more = json_pack("{s:s}", "child", child);
    if (action->termination == TERMINATION_INTRINSIC)
        add_event(playback, "ended", name, more, "ends with its intrinsic child %s", child);
    else
        add_event(playback, "gave_up", name, more, "gives up on %s", child);
}

static void observe(struct simulation *simulation, const struct action *action)
{
    struct playback *playback = CONTAINER_OF(simulation, struct playback, simulation);
    const struct node *node = action->node, *other = action->other;
    switch (action->kind) {
    case ACTION_START:
    case ACTION_SCHEDULED:
        if (node->def.is_periodic == (action->kind == ACTION_SCHEDULED))
            add_event(playback, "started", node->name, NULL, node->def.is_job ? "runs" : "starts");
        break;
    case ACTION_STOP:
    case ACTION_TEAR_DOWN:
    case ACTION_UNSCHEDULED:
        add_event(playback, "stopped", node->name, NULL,
                  action->kind == ACTION_TEAR_DOWN ? "is torn down" : "stops");
        break;
    case ACTION_RESTARTING:
        add_event(playback, "restarting", node->name, json_pack("{s:s}", "supervisor", other->name),
                  "is to be restarted by %s", other->name);
        break;
    case ACTION_DELAYED:
        add_event(playback, "backoff", node->name,
                  json_pack("{s:s, s:I}", "supervisor", other->name, "delay_ms", (json_int_t)action->delay),
                  "is past its limit under %s, and waits %s", other->name,
                  duration_format(action->delay).text);
        break;
    case ACTION_TERMINATING:
        add_termination(playback, action);
        break;
    case ACTION_SHUTTING_DOWN:
        playback->gave_up = action->ending == ENDING_GAVE_UP;
        add_event(playback, "shutdown", NULL, NULL, "stops, and 'up' exits %d",
                  playback->gave_up ? EXIT_GAVE_UP : EXIT_DONE);
        break;
    default:
        break;
    }
}

static bool has_edge_without_restart(const struct spec *spec)
{
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (entry->after.count)
            return true;
        EACH_REFERENCE (edge, entry->depends_on)
            if (edge->no_restart)
                return true;
    }
    return false;
}

static void note_affected(struct playback *playback, struct node *node, enum exit_reason reason)
{
    struct core *core = playback->simulation.core;
    AUTO_FORECAST struct forecast forecast =
        reason == REASON_CRASH ? forecast_crash(core, node) : forecast_exit(core, node);
    EACH (name, forecast.affected)
        json_object_set_new(playback->affected, name, json_true());
}

static void play(struct playback *playback, struct scripted_exit scripted)
{
    struct simulation *simulation = &playback->simulation;
    simulation_run_until(simulation, playback->began + scripted.time);
    struct node *node = forecast_victim(core_find(simulation->core, scripted.name));
    const char *verb = scripted.reason == REASON_CRASH ? "crash" : "exit";
    if (!node) {
        add_event(playback, "ignored", scripted.name, NULL, "cannot %s: it has no instance", verb);
    } else if (node->actual.phase == PHASE_DOWN) {
        add_event(playback, "ignored", node->name, NULL, "cannot %s: it has no process (%s)", verb,
                  state_names[node_state(node)]);
    } else if (node->def.is_periodic) {
        add_event(playback, "ignored", node->name, NULL, "is periodic: the end of a run restarts nothing");
    } else {
        add_event(playback, "exited", node->name,
                  json_pack("{s:s}", "reason", exit_reason_names[scripted.reason]),
                  scripted.reason == REASON_CRASH ? "crashes" : "exits normally");
        if (playback->affected)
            note_affected(playback, node, scripted.reason);
        core_exited(simulation->core, node, node->actual.invocation, scripted.reason);
        simulation_drain(simulation);
    }
}

static int restarts_of(const struct node *node)
{
    return node->actual.starts ? (int)node->actual.starts - 1 : 0;
}

/* One that a later exit has taken down has not run on. */
static json_t *list_affected(const struct playback *playback)
{
    json_t *names = json_array();
    struct node *root = core_root(playback->simulation.core);
    EACH_IN_SUBTREE (node, root)
        if (json_object_get(playback->affected, node->name) && !restarts_of(node) &&
            node->actual.phase != PHASE_DOWN)
            json_array_append_new(names, json_string(node->name));
    return names;
}

static void print_json(const struct playback *playback)
{
    json_t *rows = json_array();
    struct node *root = core_root(playback->simulation.core);
    EACH_IN_SUBTREE (node, root)
        if (node_is_service(node))
            json_array_append_new(rows,
                                  json_pack("{s:s, s:s, s:i}", "name", node->name, "state",
                                            state_names[node_state(node)], "restarts", restarts_of(node)));
    AUTO_JSON json_t *report = json_pack("{s:o, s:o, s:o, s:b}", "events", playback->events, "services", rows,
                                         "affected", list_affected(playback), "gave_up", playback->gave_up);
    ask_print_json(report);
}

static void print_outcome(const struct playback *playback)
{
    size_t restarted = 0, untouched = 0, down = 0;
    struct node *root = core_root(playback->simulation.core);
    EACH_IN_SUBTREE (node, root) {
        if (!node_is_service(node) || !node->desired.selected)
            continue;
        if (node->actual.phase == PHASE_DOWN && !(node->def.is_job && node->actual.outcome == OUTCOME_DONE))
            down++;
        else if (restarts_of(node) > 0)
            restarted++;
        else
            untouched++;
    }
    printf("\nIn the end: %zu restarted, %zu down, %zu untouched.\n", restarted, down, untouched);
    AUTO_JSON json_t *affected = list_affected(playback);
    if (json_array_size(affected))
        puts("These ran on, while something that they use was down:");
    for (size_t i = 0; i < json_array_size(affected); i++)
        printf("  %s\n", json_string_value(json_array_get(affected, i)));
}

/* NAME or NAME@TIME, where NAME may be an instance: worker@2@5s. */
static bool read_exit(const struct spec *spec, const char *text, struct arena *arena,
                      struct scripted_exit *scripted)
{
    char *name = arena_strdup(arena, text), *last = strrchr(name, '@');
    scripted->name = name;
    if (!last)
        return true;
    *last = '\0';
    enum quantity_error error = duration_parse(last + 1, &scripted->time);
    int entry = spec_find(spec, name);
    const struct service *service = entry == UNSET ? NULL : spec->entries[entry].service;
    if (error == QUANTITY_NEEDS_UNIT && service && service_has_instances(service))
        *last = '@';
    else if (error == QUANTITY_NEEDS_UNIT)
        return !fail(EXIT_USAGE, "the time in '%s' needs a unit: %sms or %ss", text, last + 1, last + 1);
    else if (error)
        return !fail(EXIT_USAGE, "the time in '%s' is %s", text,
                     error == QUANTITY_TOO_LARGE ? "too late" : "no duration, such as 250ms or 1m30s");
    return true;
}

static int by_time(const void *left, const void *right)
{
    const struct scripted_exit *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : (int)(a->place - b->place);
}

static int simulate(const struct plan *plan, struct scripted_exit *exits, bool as_json)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **services = NULL;
    EACH (scripted, exits) {
        char *service = arena_strdup(&arena, scripted.name);
        *strchrnul(service, '@') = '\0';
        arrput(services, service);
    }
    struct playback playback = {.simulation = simulation_boot(plan, services)};
    int code = EXIT_DONE;
    EACH (scripted, exits) {
        const struct node *node = load_node(plan, playback.simulation.core, scripted.name);
        if (!node)
            code = EXIT_USAGE;
        else if (!node_is_service(node) && node->def.kind != NODE_POOL)
            code =
                fail(EXIT_USAGE, "'%s' is a supervisor, and has no process; name a service", scripted.name);
    }
    if (code == EXIT_DONE) {
        playback.began = core_time(playback.simulation.core);
        playback.simulation.observe = observe;
        playback.events = as_json ? json_array() : NULL;
        playback.affected = has_edge_without_restart(plan->spec) ? json_object() : NULL;
        EACH (scripted, exits)
            play(&playback, scripted);
        simulation_run_until(&playback.simulation, FOREVER);
        (as_json ? print_json : print_outcome)(&playback);
    }
    json_decref(playback.affected);
    simulation_release(&playback.simulation);
    return code;
}

static const struct flag simulate_flags[] = {
    {"crash", 0, "NAME[@TIME]", COMPLETE_SERVICE,
     "Crash this service, this long after boot; may be repeated"},
    {"exit", 0, "NAME[@TIME]", COMPLETE_SERVICE, "The same for a normal exit"},
    {0},
};

static int run_simulate(const struct cli_args *cli)
{
    AUTO(stack_release) struct stack stack = {0};
    int code = load_stack(cli, &stack);
    if (code != EXIT_DONE)
        return code;
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY struct scripted_exit *exits = NULL;
    EACH (given, cli->flags) {
        bool is_crash = strcmp(given.flag->name, "crash") == 0;
        if (!is_crash && strcmp(given.flag->name, "exit") != 0)
            continue;
        struct scripted_exit scripted = {.reason = is_crash ? REASON_CRASH : REASON_NORMAL,
                                         .place = given_index};
        if (!read_exit(stack.spec, given.value, &arena, &scripted))
            return EXIT_USAGE;
        arrput(exits, scripted);
    }
    if (!exits)
        return fail(EXIT_USAGE, "simulate needs something to play, such as --crash db --crash db@2s");
    qsort(exits, arrlenu(exits), sizeof *exits, by_time);
    return simulate(stack.plan, exits, flag_given(cli, "json"));
}

const struct command command_simulate = {
    .name = "simulate",
    .summary = "Play exits through the supervision core, on a virtual clock",
    .details = "Shows every stop, start, delay and escalation that would follow; nothing is run. Starts and "
               "stops take no time, and each exit is dealt with before the next. For an instance, write "
               "worker@2 or worker@2@5s.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_PROFILE | WITH_JSON,
    .flags = simulate_flags,
    .run = run_simulate,
};
