/* The logs of a service, or of all below a supervisor, merged by time. File names come from the supervisor's
 * status or from the folder of logs, never from the request. */
#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/instance_name.h"
#include "handlers.h"
#include "log/printable.h"
#include "log/reader.h"
#include "loop/blocking.h"
#include "supervisor.h"

enum {
    MAX_LOGS = 2000, /* each takes a descriptor */
    POLL_MS = 100,
    LINES_PER_POLL = 1000, /* of one log; past this, a follower skips ahead */
    LINES_AFTER_SKIP = 100,
};

struct source {
    char *name, *path;
    struct log_reader *reader;
};

struct entry {
    json_t *line;
    size_t serial; /* keeps the order of lines that have the same time */
};

struct tail {
    struct source *sources;
    struct entry *entries; /* read, and not yet sent */
    size_t serial;
    struct stamp around; /* the time of interest; empty for the end of the logs */
    int socket;
};

static void tail_free(void *state)
{
    struct tail *tail = state;
    EACH (source, tail->sources) {
        log_reader_close(source.reader);
        free(source.name);
        free(source.path);
    }
    EACH (entry, tail->entries)
        json_decref(entry.line);
    arrfree(tail->sources);
    arrfree(tail->entries);
    free(tail);
}

static void add_source(struct tail *tail, const struct request *request, const char *name)
{
    char *path = xasprintf("%s/logs/%s.log", request->state_folder, name);
    arrput(tail->sources, ((struct source){xstrdup(name), path, NULL}));
}

/* Returns whether the name is in this part of the tree. */
static bool find_sources(struct tail *tail, const struct request *request, const json_t *node, bool wanted)
{
    const char *name = json_get_string(node, "name");
    const json_t *children = json_object_get(node, "children");
    wanted |= strcmp(name, request->name) == 0;
    if (wanted && !children)
        add_source(tail, request, name);
    bool found = wanted;
    for (size_t i = 0; i < json_array_size(children); i++)
        found |= find_sources(tail, request, json_array_get(children, i), wanted);
    return found;
}

/* Without a supervisor the tree is unknown, so a name is `root`, a service or an instance. */
static bool find_sources_in_folder(struct tail *tail, const struct request *request)
{
    AUTO_FREE char *path = xasprintf("%s/logs", request->state_folder);
    bool wants_all = strcmp(request->name, "root") == 0;
    DIR *folder = opendir(path);
    if (!folder)
        return wants_all;
    for (const struct dirent *file; (file = readdir(folder));) {
        const char *extension = strrchr(file->d_name, '.');
        if (!extension || strcmp(extension, ".log") != 0)
            continue;
        AUTO_FREE char *name = xasprintf("%.*s", (int)(extension - file->d_name), file->d_name);
        if (wants_all || is_or_is_instance_of(name, request->name))
            add_source(tail, request, name);
    }
    closedir(folder);
    return wants_all || tail->sources;
}

/* Answers the request if it returns false. */
static bool choose_sources(struct tail *tail, struct request *request)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    AUTO_JSON json_t *operation = json_pack("{ss}", "op", "status"), *reply = NULL;
    supervisor_exchange(request, &client, operation, WAIT_BRIEFLY, &reply);
    const json_t *tree = json_object_get(json_object_get(reply, "result"), "tree");
    if (tree ? find_sources(tail, request, tree, false) : find_sources_in_folder(tail, request))
        return true;
    if (tree)
        reply_error(request, "not_found", "no service or supervisor is called '%s'", request->name);
    else
        reply_error(request, "no_stack", "no supervisor answers, and '%s' has no log of its own",
                    request->name);
    return false;
}

static void add_entry(struct tail *tail, const struct source *source, const struct log_line *line)
{
    AUTO_TEXT struct text text = {0};
    printable_add_output(&text, line->text, line->length, false);
    json_t *object =
        json_pack("{ssssss}", "time", line->time, "name", source->name, "text", text_string(&text));
    if (line->is_gap)
        json_object_set_new(object, "gap", json_true());
    arrput(tail->entries, ((struct entry){object, tail->serial++}));
}

/* Returns the last result of log_reader_next. */
static int read_lines(struct tail *tail, const struct source *source, size_t limit)
{
    int result = 0;
    for (struct log_line line; limit-- && (result = log_reader_next(source->reader, &line)) > 0;)
        add_entry(tail, source, &line);
    return result;
}

static int compare_entries(const void *one, const void *other)
{
    const struct entry *a = one, *b = other;
    int order = strcmp(json_get_string(a->line, "time"), json_get_string(b->line, "time"));
    return order ? order : (a->serial > b->serial) - (a->serial < b->serial);
}

static void drop_entries(struct tail *tail, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        json_decref(tail->entries[i].line);
    arrdeln(tail->entries, first, count);
}

/* Sorts the entries, and keeps at most `limit` on each side of the time of interest. */
static void keep_nearest(struct tail *tail, size_t limit)
{
    size_t count = arrlenu(tail->entries), earlier = count;
    if (!count)
        return;
    qsort(tail->entries, count, sizeof *tail->entries, compare_entries);
    while (*tail->around.text && earlier &&
           strcmp(json_get_string(tail->entries[earlier - 1].line, "time"), tail->around.text) >= 0)
        earlier--;
    if (count - earlier > limit)
        drop_entries(tail, earlier + limit, count - earlier - limit);
    if (earlier > limit)
        drop_entries(tail, 0, earlier - limit);
}

/* Reads the nearest lines of all the logs together. Answers the request if it returns false. */
static bool tail_open(struct tail *tail, struct request *request, size_t limit, enum log_extent extent)
{
    if (!choose_sources(tail, request))
        return false;
    if (arrlen(tail->sources) > MAX_LOGS) {
        reply_error(request, "refused", "no more than %d logs are merged; choose a service", MAX_LOGS);
        return false;
    }
    struct log_query query = {
        .last = limit, .before = *tail->around.text ? tail->around.text : NULL, .extent = extent};
    size_t most = query.before ? 2 * limit : limit;
    for (struct source *source = tail->sources; source < tail->sources + arrlen(tail->sources); source++) {
        source->reader = log_reader_query(source->path, &query);
        int result = read_lines(tail, source, most);
        if (result < 0) {
            reply_error(request, "failed", "cannot read %s: %s", source->path, strerror(-result));
            return false;
        }
        if (arrlenu(tail->entries) > 2 * most)
            keep_nearest(tail, limit);
    }
    keep_nearest(tail, limit);
    return true;
}

/* Returns 0 or a negative errno. */
static int catch_up(struct tail *tail, struct source *source)
{
    int result = read_lines(tail, source, LINES_PER_POLL);
    if (result <= 0)
        return result;

    /* A skip reopens the log LINES_AFTER_SKIP from its end. Skip only if that many are unread, so that no
     * line is sent twice. */
    size_t kept = arrlenu(tail->entries);
    if ((result = read_lines(tail, source, LINES_AFTER_SKIP)) <= 0)
        return result;
    while (arrlenu(tail->entries) > kept)
        json_decref(arrpop(tail->entries).line);
    static const char text[] = "lines are skipped here: the log grows faster than it is sent";
    const char *time = json_get_string(arrlast(tail->entries).line, "time");
    add_entry(tail, source, &(struct log_line){time, text, strlen(text), .is_gap = true});
    log_reader_close(source->reader);
    source->reader = log_reader_open(source->path, LINES_AFTER_SKIP, LOG_FOLLOW);
    return 0;
}

static bool produce(void *state, struct text *out)
{
    struct tail *tail = state;
    if (arrlen(tail->entries) == 0) {
        if (blocking_wait_unless_hangup(-1, tail->socket, POLL_MS) == -ECANCELED)
            return false;
        for (ptrdiff_t i = 0; i < arrlen(tail->sources); i++)
            if (catch_up(tail, &tail->sources[i]) < 0)
                return false;
        keep_nearest(tail, SIZE_MAX);
    }
    EACH (entry, tail->entries)
        stream_add(out, entry.line);
    keep_nearest(tail, 0);
    return true;
}

void get_logs(struct request *request)
{
    size_t limit = 100;
    bool follow = false;
    if (!request_limit(request, &limit) || !request_boolean(request, "follow", &follow))
        return;
    const char *around = request_parameter(request, "around");
    millis time = 0;
    if (around && (follow || !stamp_parse(around, &time))) {
        reply_error(request, "bad_request", "around must be a time in RFC 3339, and does not go with follow");
        return;
    }
    struct tail *tail = xcalloc(1, sizeof *tail);
    if (around)
        tail->around = stamp_at(time);
    tail->socket = request->socket;
    bool opened = tail_open(tail, request, limit, follow ? LOG_FOLLOW : LOG_UNTIL_NOW);
    if (opened && follow) {
        reply_stream(request, (struct stream_source){produce, tail_free, tail});
        return;
    }
    if (opened) {
        AUTO_JSON json_t *body = json_pack("{s[]}", "lines");
        EACH (entry, tail->entries)
            json_array_append(json_object_get(body, "lines"), entry.line);
        reply_json(request, MHD_HTTP_OK, body);
    }
    tail_free(tail);
}
