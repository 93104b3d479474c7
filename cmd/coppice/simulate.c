#include <stdio.h>
#include <string.h>

#include "control/protocol.h"
#include "load.h"
#include "rehearsal.h"

/* An exit that the command line asks for. */
struct cue {
    const char *name;
    millis time; /* since the end of boot */
    enum exit_reason reason;
    ptrdiff_t place;
};

struct simulation {
    struct rehearsal rehearsal;
    millis began;
    json_t *events; /* NULL if they are printed as they come */
    bool gave_up;
};

/* Takes over `more`, which holds further keys or is NULL. */
PRINTF(5)
static void tell(struct simulation *simulation, const char *event, const char *name, json_t *more,
                 const char *format, ...)
{
    AUTO_JSON json_t *keys = more;
    AUTO_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);

    millis time = simulation->rehearsal.now - simulation->began;
    if (!simulation->events) {
        printf("%8s  %s %s\n", duration_format(time).text, name ? name : "the stack", message.bytes);
        return;
    }
    json_t *item = json_pack("{s:I, s:s, s:s*, s:s}", "time_ms", (json_int_t)time, "event", event, "name",
                             name, "message", message.bytes);
    if (keys)
        json_object_update(item, keys);
    json_array_append_new(simulation->events, item);
}

static void tell_quitting(struct simulation *simulation, const struct action *action)
{
    const char *name = action->node->name, *child = action->other->name;
    json_t *more = json_pack("{s:s}", "child", child);
    if (action->quit == QUIT_INTRINSIC)
        tell(simulation, "ended", name, more, "ends with its intrinsic child %s", child);
    else
        tell(simulation, "gave_up", name, more, "gives up on %s", child);
}

static void observe(struct rehearsal *rehearsal, const struct action *action)
{
    struct simulation *simulation = CONTAINER_OF(rehearsal, struct simulation, rehearsal);
    const struct node *node = action->node, *other = action->other;
    switch (action->kind) {
    case ACTION_START:
        tell(simulation, "started", node->name, NULL, node->is_job ? "runs" : "starts");
        break;
    case ACTION_STOP:
        tell(simulation, "stopped", node->name, NULL, node->is_job ? "is torn down" : "stops");
        break;
    case ACTION_RESTARTING:
        tell(simulation, "restarting", node->name, json_pack("{s:s}", "supervisor", other->name),
             "is to be restarted by %s", other->name);
        break;
    case ACTION_DELAYED:
        tell(simulation, "backoff", node->name,
             json_pack("{s:s, s:I}", "supervisor", other->name, "delay_ms", (json_int_t)action->delay),
             "is past its limit under %s, and waits %s", other->name, duration_format(action->delay).text);
        break;
    case ACTION_QUITTING:
        tell_quitting(simulation, action);
        break;
    case ACTION_SHUTTING_DOWN:
        simulation->gave_up = action->ending == ENDING_GAVE_UP;
        tell(simulation, "shutdown", NULL, NULL, "stops, and 'up' exits %d",
             simulation->gave_up ? EXIT_GAVE_UP : EXIT_DONE);
        break;
    default:
        break;
    }
}

static void play(struct simulation *simulation, struct cue cue)
{
    struct rehearsal *rehearsal = &simulation->rehearsal;
    rehearsal_run_until(rehearsal, simulation->began + cue.time);
    struct node *node = rehearsal_victim(core_find(rehearsal->core, cue.name));
    const char *verb = cue.reason == REASON_CRASH ? "crash" : "exit";
    if (!node) {
        tell(simulation, "ignored", cue.name, NULL, "cannot %s: it has no instance", verb);
    } else if (node->phase == PHASE_DOWN) {
        tell(simulation, "ignored", node->name, NULL, "cannot %s: it has no process (%s)", verb,
             state_names[node_state(node)]);
    } else if (failure_is_no_crash(node)) {
        tell(simulation, "ignored", node->name, NULL, "is periodic: the end of a run restarts nothing");
    } else {
        tell(simulation, "exited", node->name, json_pack("{s:s}", "reason", exit_reason_names[cue.reason]),
             cue.reason == REASON_CRASH ? "crashes" : "exits normally");
        core_exited(rehearsal->core, node, cue.reason);
        rehearsal_settle(rehearsal);
    }
}

static int restarts_of(const struct node *node)
{
    return node->starts ? (int)node->starts - 1 : 0;
}

static void print_json(const struct simulation *simulation)
{
    json_t *rows = json_array();
    struct node *root = core_root(simulation->rehearsal.core);
    EACH_IN_SUBTREE (node, root)
        if (node_is_service(node))
            json_array_append_new(rows,
                                  json_pack("{s:s, s:s, s:i}", "name", node->name, "state",
                                            state_names[node_state(node)], "restarts", restarts_of(node)));
    AUTO_JSON json_t *report = json_pack("{s:o, s:o, s:b}", "events", simulation->events, "services", rows,
                                         "gave_up", simulation->gave_up);
    json_dumpf(report, stdout, JSON_COMPACT);
    putchar('\n');
}

static void print_outcome(const struct simulation *simulation)
{
    size_t restarted = 0, untouched = 0, down = 0;
    struct node *root = core_root(simulation->rehearsal.core);
    EACH_IN_SUBTREE (node, root) {
        if (!node_is_service(node) || !node->selected)
            continue;
        if (node->phase == PHASE_DOWN && !(node->is_job && node->outcome == OUTCOME_DONE))
            down++;
        else if (restarts_of(node) > 0)
            restarted++;
        else
            untouched++;
    }
    printf("\nIn the end: %zu restarted, %zu down, %zu untouched.\n", restarted, down, untouched);
}

/* NAME or NAME@TIME, where NAME may be an instance: worker@2@5s. */
static bool read_cue(const struct spec *spec, const char *text, struct arena *arena, struct cue *cue)
{
    char *name = arena_strdup(arena, text), *last = strrchr(name, '@');
    cue->name = name;
    if (!last)
        return true;
    *last = '\0';
    enum quantity_error error = duration_parse(last + 1, &cue->time);
    int entry = spec_find(spec, name);
    const struct service *service = entry == UNSET ? NULL : spec->entries[entry].service;
    if (error == QUANTITY_NEEDS_UNIT && service && (service->replicas != UNSET || service->is_template))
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
    const struct cue *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : (int)(a->place - b->place);
}

static int simulate(const struct plan *plan, struct cue *cues, bool as_json)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **services = NULL;
    EACH (cue, cues) {
        char *service = arena_strdup(&arena, cue.name);
        *strchrnul(service, '@') = '\0';
        arrput(services, service);
    }
    struct simulation simulation = {.rehearsal = rehearsal_boot(plan, services)};
    int code = EXIT_DONE;
    EACH (cue, cues) {
        const struct node *node = rehearsal_find(&simulation.rehearsal, cue.name);
        if (!node)
            code = EXIT_USAGE;
        else if (!node_is_service(node) && node->kind != NODE_POOL)
            code = fail(EXIT_USAGE, "'%s' is a supervisor, and has no process; name a service", cue.name);
    }
    if (code == EXIT_DONE) {
        simulation.began = simulation.rehearsal.now;
        simulation.rehearsal.observe = observe;
        simulation.events = as_json ? json_array() : NULL;
        EACH (cue, cues)
            play(&simulation, cue);
        rehearsal_run_until(&simulation.rehearsal, FOREVER);
        (as_json ? print_json : print_outcome)(&simulation);
    }
    rehearsal_release(&simulation.rehearsal);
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
    AUTO_ARRAY struct cue *cues = NULL;
    EACH (given, cli->flags) {
        bool is_crash = strcmp(given.flag->name, "crash") == 0;
        if (!is_crash && strcmp(given.flag->name, "exit") != 0)
            continue;
        struct cue cue = {.reason = is_crash ? REASON_CRASH : REASON_NORMAL, .place = given_index};
        if (!read_cue(stack.spec, given.value, &arena, &cue))
            return EXIT_USAGE;
        arrput(cues, cue);
    }
    if (!cues)
        return fail(EXIT_USAGE, "simulate needs something to play, such as --crash db --crash db@2s");
    qsort(cues, arrlenu(cues), sizeof *cues, by_time);
    return simulate(stack.plan, cues, flag_given(cli, "json"));
}

const struct command command_simulate = {
    .name = "simulate",
    .summary = "Play exits through the supervision core, on a virtual clock",
    .details = "Shows every stop, start, delay and escalation that would follow; nothing is run. Starts and "
               "stops take no time, and each exit is dealt with before the next. For an instance, write "
               "worker@2 or worker@2@5s.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_JSON,
    .flags = simulate_flags,
    .run = run_simulate,
};
