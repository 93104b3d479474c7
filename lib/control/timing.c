#include "control/timing.h"

#include <string.h>

#include "base/containers.h"
#include "base/instance_name.h"
#include "control/event.h"
#include "log/reader.h"
#include "log/stamp.h"

static long long milliseconds_of(const char *stamp)
{
    millis time;
    return stamp_parse(stamp, &time) ? time : 0;
}

/* The event that ended the last boot, or NULL. */
static json_t *last_boot_end(const char *path)
{
    struct log_reader *reader = log_reader_open(path, LOG_EVERY_LINE, LOG_UNTIL_NOW);
    json_t *last = NULL;
    for (struct log_line line; log_reader_next(reader, &line) > 0;) {
        AUTO_JSON json_t *event = strstr(line.text, "\"began\"") ? json_loads(line.text, 0, NULL) : NULL;
        if (json_object_get(event, "began")) {
            json_decref(last);
            last = json_incref(event);
        }
    }
    log_reader_close(reader);
    return last;
}

static void add_event(json_t *rows, const json_t *event, long long time)
{
    enum event_kind kind = event_kind_of(event);
    const char *name = json_get_string(event, "name");
    /* A job is ready when it exits. An exit that came too early is followed by start_failed. */
    bool is_ready = kind == EVENT_READY || kind == EVENT_ADOPTED || kind == EVENT_EXITED;
    bool has_failed = kind == EVENT_START_FAILED && !json_object_get(event, "child");
    if (!is_ready && !has_failed && kind != EVENT_STARTED)
        return;
    if (!json_object_get(rows, name))
        json_object_set_new(rows, name,
                            json_pack("{ss sI sn}", "name", name, "started_ms", time, "ready_ms"));
    json_t *row = json_object_get(rows, name);
    if (has_failed)
        json_object_set_new(row, "ready_ms", json_null());
    else if (is_ready && json_is_null(json_object_get(row, "ready_ms")))
        json_object_set_new(row, "ready_ms", json_integer(time));
}

/* The rows by name. */
static json_t *read_rows(const char *path, const json_t *end)
{
    const char *began = json_get_string(end, "began");
    json_t *rows = json_object();
    struct log_reader *reader = log_reader_open(path, LOG_EVERY_LINE, LOG_UNTIL_NOW);
    for (struct log_line line; log_reader_next(reader, &line) > 0;) {
        AUTO_JSON json_t *event = json_loadb(line.text, line.length, JSON_ALLOW_NUL, NULL);
        if (json_equal(event, end))
            break;
        const char *time = json_get_string(event, "time");
        if (strcmp(time, began) >= 0)
            add_event(rows, event, milliseconds_of(time) - milliseconds_of(began));
    }
    log_reader_close(reader);
    return rows;
}

struct vertex {
    char *key;
    char **targets;
    const json_t *row; /* of its instance that was ready last; NULL if it has no events */
    bool is_visited;
};

static struct vertex *vertex_of(struct vertex **vertices, const char *name)
{
    AUTO_FREE char *stem = instance_service(name);
    if (shgeti(*vertices, stem) < 0)
        shputs(*vertices, (struct vertex){.key = xstrdup(stem)});
    return shgetp(*vertices, stem);
}

/* One that never became ready held up the boot to its end. */
static long long end_of(const json_t *row)
{
    return json_is_null(json_object_get(row, "ready_ms")) ? INT64_MAX : json_get_integer(row, "ready_ms");
}

static const json_t *later(const json_t *a, const json_t *b)
{
    return !a || (b && end_of(b) >= end_of(a)) ? b : a;
}

/* Of all that the row waited for, the one that was ready last. Those on the path stay visited. */
static const json_t *last_awaited(struct vertex **vertices, const json_t *row)
{
    const json_t *last = NULL;
    AUTO_ARRAY struct vertex **open = NULL;
    struct vertex *start = vertex_of(vertices, json_get_string(row, "name"));
    start->is_visited = true;
    arrput(open, start);
    EACH (vertex, open)
        EACH (name, vertex->targets) {
            struct vertex *target = shgetp(*vertices, name);
            if (target->is_visited)
                continue;
            if (!target->row) {
                target->is_visited = true;
                arrput(open, target);
            } else if (end_of(target->row) <= json_get_integer(row, "started_ms")) {
                last = later(last, target->row);
            }
        }
    EACH (vertex, open)
        vertex->is_visited = vertex == start;
    return last;
}

static json_t *critical_path(const json_t *rows, const json_t *edges)
{
    struct vertex *vertices = NULL;
    const json_t *last = NULL, *item;
    size_t index;
    json_array_foreach (edges, index, item) {
        char *target = vertex_of(&vertices, json_get_string(item, "to"))->key;
        struct vertex *vertex = vertex_of(&vertices, json_get_string(item, "from"));
        arrput(vertex->targets, target);
    }
    json_array_foreach (rows, index, item) {
        struct vertex *vertex = vertex_of(&vertices, json_get_string(item, "name"));
        vertex->row = later(vertex->row, item);
        last = later(last, item);
    }
    AUTO_ARRAY const json_t **backwards = NULL;
    for (; last; last = last_awaited(&vertices, last))
        arrput(backwards, last);
    json_t *path = json_array();
    while (arrlen(backwards))
        json_array_append(path, json_object_get(arrpop(backwards), "name"));
    for (ptrdiff_t i = 0; i < shlen(vertices); i++) {
        free(vertices[i].key);
        arrfree(vertices[i].targets);
    }
    shfree(vertices);
    return path;
}

json_t *timing_of_last_boot(const char *state_folder, const json_t *edges)
{
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, state_folder);
    AUTO_JSON json_t *end = last_boot_end(path);
    if (!end)
        return NULL;
    AUTO_JSON json_t *by_name = read_rows(path, end);
    json_t *rows = json_array(), *row;
    const char *name;
    json_object_foreach (by_name, name, row)
        json_array_append(rows, row);
    long long total =
        milliseconds_of(json_get_string(end, "time")) - milliseconds_of(json_get_string(end, "began"));
    return json_pack("{sI so so}", "total_ms", total, "critical_path", critical_path(rows, edges), "services",
                     rows);
}
