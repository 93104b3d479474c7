#include "run/incidents.h"

#include "control/incident_file.h"
#include "control/protocol.h"
#include "loop/clock.h"
#include "run/causes.h"
#include "run/explain.h"
#include "run/incident_record.h"
#include "run/report.h"

#include <sys/param.h>

enum { LEAST_CALM_MS = 1000 };

struct incident {
    struct supervisor *supervisor;
    cause_id cause;
    json_t *record;      /* as in the file */
    json_t *members;     /* an object with the name of each service in it: true if that has itself failed */
    void *awaited;       /* an iterator over those, at the first that is not back; NULL if all are */
    millis began, ended; /* the second is UNSET until all are back */
    millis calm;         /* how long all must then stay so: a crash loop is up between its crashes */
    struct timer timer;
    bool is_open, is_changed;
    struct incident **list, *prev, *next;
};

struct incidents {
    struct {
        cause_id key;
        struct incident *value;
    } * by_cause;
    /* Each is in one of these. One that is closed and recorded needs no look until it fails again. */
    struct incident *active, *settled;
    struct incident_record record;
};

static struct incident *find(struct supervisor *supervisor, cause_id cause)
{
    return cause && supervisor->incidents ? hmget(supervisor->incidents->by_cause, cause) : NULL;
}

static millis memory_of(const struct supervisor *supervisor)
{
    return supervisor_spec(supervisor)->policy.backoff.reset_after;
}

static bool is_past(const struct incident *incident)
{
    return !incident->is_open && loop_now() - incident->ended >= memory_of(incident->supervisor);
}

bool incidents_has(struct supervisor *supervisor, cause_id cause)
{
    const struct incident *incident = find(supervisor, cause);
    return incident && !is_past(incident);
}

size_t incidents_count_open(const struct supervisor *supervisor)
{
    size_t count = 0;
    for (const struct incident *each = supervisor->incidents ? supervisor->incidents->active : NULL; each;
         each = each->next)
        count += each->is_open;
    return count;
}

/* `list` may be NULL. */
static void move_to(struct incident **list, struct incident *incident)
{
    if (list == incident->list)
        return;
    if (incident->list)
        DL_DELETE(*incident->list, incident);
    if ((incident->list = list))
        DL_APPEND(*list, incident);
}

static void set(struct incident *incident, const char *key, json_t *value)
{
    json_object_set_new(incident->record, key, value);
    incident->is_changed = true;
}

static struct incident *add(struct supervisor *supervisor, cause_id cause, json_t *record, millis began)
{
    if (!supervisor->incidents)
        supervisor->incidents = xcalloc(1, sizeof *supervisor->incidents);
    struct incident *incident = xcalloc(1, sizeof *incident);
    *incident = (struct incident){
        .supervisor = supervisor, .cause = cause, .record = record, .members = json_object(), .began = began};
    json_object_set_new(record, "id", json_integer(causes_keep(supervisor, cause)));
    hmput(supervisor->incidents->by_cause, cause, incident);
    return incident;
}

static void add_member(struct incident *incident, const char *name, bool has_failed)
{
    if (json_object_get(incident->members, name) && !has_failed)
        return;
    json_object_set_new(incident->members, name, json_boolean(has_failed));
    if (has_failed || !incident->awaited)
        incident->awaited = json_object_iter(incident->members);
    incident->ended = UNSET;
    incident->is_open = true;
    move_to(&incident->supervisor->incidents->active, incident);
    timer_cancel(&incident->timer);
}

void incidents_note_failure(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    struct incident *incident = find(unit->supervisor, invocation->cause);
    if (!incident) {
        unit->incidents++;
        incident = add(unit->supervisor, invocation->cause,
                       json_pack("{si ss ss so s[] so}", "id", 0, "time", stamp_now().text, "name",
                                 unit->node->name, "reason", json_text(unit->last_exit), "restarted", "lines",
                                 explain_last_lines(unit->node)),
                       loop_now());
    } else if (unit->incident == incident->cause && !unit->node->def.is_periodic && !unit->node->def.is_job) {
        millis runtime = invocation_runtime(invocation);
        incident->calm = MIN(MAX(2 * runtime, LEAST_CALM_MS), memory_of(unit->supervisor));
    }
    if (json_object_get(incident->record, "failures"))
        set(incident, "last_failure",
            json_pack("{ss so so}", "name", unit->node->name, "reason", json_text(unit->last_exit), "lines",
                      explain_last_lines(unit->node)));
    unit->incident = incident->cause;
    add_member(incident, unit->node->name, true);
    set(incident, "failures", json_integer(json_get_integer(incident->record, "failures") + 1));
    set(incident, "state", json_string("open"));
    set(incident, "duration_ms", json_null());
}

void incidents_note_rollback(struct supervisor *supervisor, const struct node *culprit)
{
    const struct unit *unit = culprit->user;
    struct incident *incident = unit ? find(supervisor, unit->incident) : NULL;
    if (incident && incident->is_open)
        set(incident, "rolled_back", json_true());
}

void incidents_follow(struct supervisor *supervisor, const struct action *action)
{
    bool goes_down = action_has_invocation(action) || action->kind == ACTION_UNSCHEDULED;
    struct incident *incident = goes_down ? find(supervisor, action->cause) : NULL;
    if (!incident || !incident->is_open || json_object_get(incident->members, action->node->name))
        return;
    add_member(incident, action->node->name, false);
    json_array_append_new(json_object_get(incident->record, "restarted"), json_string(action->node->name));
    incident->is_changed = true;
}

static bool is_back(const struct node *node, bool has_failed)
{
    if (!node || node->pending.start_due)
        return false;
    if (node->def.is_periodic && has_failed)
        return node->periodic.has_succeeded;
    return node_is_up(node) || node_is_finished_job(node);
}

/* What has failed and stays down keeps its incident open, until somebody starts, stops or removes it. */
static bool is_awaited(const struct node *node, bool has_failed)
{
    if (!node || node->desired.hold || is_back(node, has_failed))
        return false;
    return node->desired.wanted || node->pending.start_due || has_failed;
}

static void conclude(struct incident *incident, bool has_recovered)
{
    millis duration = (incident->ended == UNSET ? loop_now() : incident->ended) - incident->began;
    incident->is_open = false;
    timer_cancel(&incident->timer);
    set(incident, "state", json_string(has_recovered ? "recovered" : "ended"));
    set(incident, "duration_ms", json_integer(duration));
    if (has_recovered)
        report_event(incident->supervisor,
                     (struct event){.kind = EVENT_RECOVERED,
                                    .name = json_get_string(incident->record, "name"),
                                    .details = json_pack("{sI}", "duration_ms", (json_int_t)duration),
                                    .cause = incident->cause},
                     "recovered after %s%s", duration_format(duration).text,
                     json_object_get(incident->record, "rolled_back") ? ", by a rollback" : "");
}

static void on_calm(struct timer *timer)
{
    conclude(CONTAINER_OF(timer, struct incident, timer), true);
}

static void review(struct incident *incident)
{
    struct core *core = incident->supervisor->core;
    if (!incident->awaited || core_is_stopping(core))
        return;
    for (void *member; (member = incident->awaited);
         incident->awaited = json_object_iter_next(incident->members, member))
        if (is_awaited(core_find(core, json_object_iter_key(member)),
                       json_is_true(json_object_iter_value(member))))
            return;
    incident->ended = loop_now();
    bool has_recovered = is_back(core_find(core, json_get_string(incident->record, "name")), true);
    if (has_recovered && incident->calm)
        timer_set(&incident->timer, incident->calm, on_calm);
    else
        conclude(incident, has_recovered);
}

static void forget(struct incident *incident)
{
    move_to(NULL, incident);
    (void)hmdel(incident->supervisor->incidents->by_cause, incident->cause);
    causes_release(incident->supervisor, incident->cause);
    json_decref(incident->record);
    json_decref(incident->members);
    free(incident);
}

static void write_changes(struct supervisor *supervisor)
{
    struct incidents *incidents = supervisor->incidents;
    AUTO_TEXT struct text lines = {0};
    struct incident *incident, *next;
    DL_FOREACH (incidents->active, incident)
        if (incident->is_changed)
            json_add_line(&lines, incident->record);
    if (lines.length && !incident_record_append(&incidents->record, supervisor, &lines))
        return;
    DL_FOREACH_SAFE (incidents->active, incident, next) {
        incident->is_changed = false;
        if (!incident->is_open)
            move_to(&incidents->settled, incident);
    }
}

void incidents_end_iteration(struct supervisor *supervisor)
{
    struct incidents *incidents = supervisor->incidents;
    if (!incidents)
        return;
    for (struct incident *incident = incidents->active; incident; incident = incident->next)
        review(incident);
    write_changes(supervisor);
    while (incidents->settled && is_past(incidents->settled))
        forget(incidents->settled);
}

static void resume(struct supervisor *supervisor, json_t *record)
{
    millis now = wall_clock_now(), began = now;
    stamp_parse(json_get_string(record, "time"), &began);
    struct incident *incident =
        add(supervisor, causes_begin(supervisor, NULL, json_get_integer(record, "id")), json_incref(record),
            loop_now() - MAX(now - began, 0));
    add_member(incident, json_get_string(record, "name"), true);
    const json_t *restarted = json_object_get(record, "restarted");
    for (size_t i = 0; i < json_array_size(restarted); i++)
        if (json_is_string(json_array_get(restarted, i)))
            add_member(incident, json_string_value(json_array_get(restarted, i)), false);
    incident->calm = json_get_integer(record, "failures") > 1 ? memory_of(supervisor) : 0;
    struct node *node = core_find(supervisor->core, json_get_string(record, "name"));
    if (node && node_is_service(node))
        unit_of(supervisor, node)->incident = incident->cause;
    else
        conclude(incident, false);
}

void incidents_resume(struct supervisor *supervisor)
{
    AUTO_JSON json_t *records = incident_file_read(supervisor->options->state_folder);
    for (size_t i = 0; i < json_array_size(records); i++)
        if (strcmp(json_get_string(json_array_get(records, i), "state"), "open") == 0)
            resume(supervisor, json_array_get(records, i));
}

void incidents_close(struct supervisor *supervisor)
{
    struct incidents *incidents = supervisor->incidents;
    if (!incidents)
        return;
    for (struct incident *incident = incidents->active; incident; incident = incident->next)
        if (incident->is_open)
            conclude(incident, false);
    write_changes(supervisor);
    while (hmlen(incidents->by_cause))
        forget(incidents->by_cause->value);
    hmfree(incidents->by_cause);
    free(incidents);
    supervisor->incidents = NULL;
}
