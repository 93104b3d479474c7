#include "control/shown.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/quantity.h"

/* A supervisor shows the first of these that a child has. Up to "degraded", they are trouble. */
static const char *const by_precedence[] = {"failed",   "backoff",  "failing",  "degraded", "reverting",
                                            "updating", "stopping", "starting", "waiting",  "running",
                                            "stopped",  "done",     "empty"};
enum { RANK_DEGRADED = 3, RANK_EMPTY = COUNT_OF(by_precedence) - 1 };

static const struct step {
    const char *name, *words;
    const char *other; /* before the pid of its other process; NULL unless it is being replaced right now */
} steps[] = {
    {"waiting", "waits for its turn in the update", NULL},
    {"starting", "updating", "beside"},
    {"monitoring", "updating: monitored", "beside"},
    {"draining", "updating", "waiting for the exit of"},
    {"removing", "to be removed when the update ends", NULL},
};

static const struct step *step_of(const json_t *row)
{
    for (size_t index = 0; index < COUNT_OF(steps); index++)
        if (strcmp(steps[index].name, json_get_string(json_object_get(row, "update"), "step")) == 0)
            return &steps[index];
    return NULL;
}

static int rank_of(const char *state)
{
    int rank = 0;
    while (rank < RANK_EMPTY && strcmp(by_precedence[rank], state) != 0)
        rank++;
    return rank;
}

static const char *state_of_service(const json_t *row, bool is_rollback)
{
    const char *state = json_get_string(row, "state");
    const struct step *step = step_of(row);
    if (step && step->other && rank_of(state) > RANK_DEGRADED)
        return is_rollback ? "reverting" : "updating";
    return strcmp(state, "running") == 0 && json_get_integer(row, "failed_runs") ? "failing" : state;
}

/* Adds those of the supervisors at and below the node, and returns its own. */
static const char *add_supervisors(json_t *states, const json_t *node)
{
    const json_t *children = json_object_get(node, "children");
    const char *name = json_get_string(node, "name"), *state = json_get_string(node, "state");
    if (!children)
        return json_get_string(states, name);
    int first = RANK_EMPTY;
    for (size_t i = 0; i < json_array_size(children); i++) {
        int rank = rank_of(add_supervisors(states, json_array_get(children, i)));
        first = MIN(first, rank);
    }
    if (strcmp(state, "running") == 0)
        state = by_precedence[MAX(first, RANK_DEGRADED)];
    json_object_set_new(states, name, json_string(state));
    return state;
}

json_t *shown_states(const json_t *status)
{
    bool is_rollback = strcmp(json_get_string(status, "deploy"), "rolling_back") == 0;
    json_t *states = json_object();
    const json_t *row;
    size_t index;
    json_array_foreach (json_object_get(status, "services"), index, row)
        json_object_set_new(states, json_get_string(row, "name"),
                            json_string(state_of_service(row, is_rollback)));
    add_supervisors(states, json_object_get(status, "tree"));
    return states;
}

void shown_update(struct text *out, const json_t *row)
{
    const json_t *update = json_object_get(row, "update");
    const struct step *step = step_of(row);
    text_add_string(out, step ? step->words : "");
    if (step && json_object_get(update, "monitor_left_ms"))
        text_printf(out, " for another %s", duration_round(json_get_integer(update, "monitor_left_ms")).text);
    if (step && step->other && json_object_get(update, "other_pid"))
        text_printf(out, ", %s pid %lld", step->other, json_get_integer(update, "other_pid"));
    if (json_is_true(json_object_get(row, "stale")))
        text_printf(out, "%sstale: it runs another version, until 'reload' or its next start",
                    step ? "; " : "");
}
