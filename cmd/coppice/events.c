#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/colour.h"
#include "base/containers.h"
#include "control/event.h"
#include "follow.h"
#include "locate.h"
#include "log_names.h"

struct selection {
    const struct follower *follower;
    const struct name_index *names; /* empty for all */
    json_int_t chain;               /* whose actor was printed last */
};

static bool is_selected(const struct selection *selection, const json_t *event)
{
    const char *name = json_get_string(event, "name");
    if (!log_owner_is_wanted(name, selection->names))
        return false;
    if (!selection->follower->pattern)
        return true;
    AUTO_FREE char *words = xasprintf("%s %s%s%s", json_get_string(event, "event"), name, *name ? ": " : "",
                                      json_get_string(event, "message"));
    return follower_matches(selection->follower, words, strlen(words));
}

/* Once for a chain, at the first of its events that is shown: a filter may hide the one that began it. */
static const json_t *actor_to_print(struct selection *selection, const json_t *event)
{
    const json_t *actor = json_object_get(event, "actor");
    json_int_t chain = json_get_integer(event, json_object_get(event, "cause") ? "cause" : "id");
    if (!actor || selection->follower->raw || chain == selection->chain)
        return NULL;
    selection->chain = chain;
    return actor;
}

static void print_event(struct selection *selection, const struct log_line *line)
{
    const struct follower *follower = selection->follower;
    /* A supervisor that is killed in the middle of a write leaves part of a line. */
    AUTO_JSON json_t *event = json_loadb(line->text, line->length, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(event)) {
        follower_print_gap("events",
                           line->is_gap ? line : &(struct log_line){.text = "skipped a damaged line"});
        return;
    }
    if (!is_selected(selection, event))
        return;
    if (follower->json) {
        puts(line->text);
        return;
    }

    const char *time = json_get_string(event, "time"), *kind = json_get_string(event, "event");
    const char *name = json_get_string(event, "name"), *message = json_get_string(event, "message");
    const char *separator = *name ? ": " : "";
    if (follower->colour && !follower->raw)
        printf(COLOUR_DIM "%s" COLOUR_OFF " %s%-12s" COLOUR_OFF " %s%s" COLOUR_OFF "%s", time,
               event_colour(event), kind, colour_of_name(name), name, separator);
    else if (!follower->raw)
        printf("%s %-12s %s%s", time, kind, name, separator);
    for (const char *end; (end = strchr(message, '\n')); message = end + 1)
        follower_print_text(follower, message, (size_t)(end - message));
    const json_t *actor = actor_to_print(selection, event);
    AUTO_FREE char *last_line =
        !actor ? xstrdup(message)
        : json_object_get(actor, "via")
            ? xasprintf("%s (asked for on the dashboard)", message)
            : xasprintf("%s (asked for by %s, pid %lld)", message, json_get_string(actor, "user"),
                        json_get_integer(actor, "pid"));
    follower_print_text(follower, last_line, strlen(last_line));
}

static void ignore_change(void *context, const char *file)
{
    (void)context, (void)file;
}

/* With names, -n counts the events that are theirs. Returns how many lines from the end hold those. */
static size_t count_lines(const struct selection *selection, const char *path)
{
    struct log_query query = selection->follower->query;
    size_t wanted = query.last, count = 0;
    if (!selection->names->count || !wanted || wanted == LOG_EVERY_LINE)
        return wanted;
    AUTO_ARRAY size_t *places = NULL;
    struct log_reader *reader =
        log_reader_query(path, &(struct log_query){.last = LOG_EVERY_LINE, .since = query.since});
    for (struct log_line line; log_reader_next(reader, &line) > 0; count++) {
        AUTO_JSON json_t *event = json_loadb(line.text, line.length, JSON_ALLOW_NUL, NULL);
        if (log_owner_is_wanted(json_get_string(event, "name"), selection->names))
            arrput(places, count);
    }
    log_reader_close(reader);
    return arrlenu(places) > wanted ? count - places[arrlenu(places) - wanted] : LOG_EVERY_LINE;
}

/* Returns 0, or a negative errno. */
static int print_events(struct selection *selection, struct log_reader *reader)
{
    int result;
    for (struct log_line line; (result = log_reader_next(reader, &line)) > 0;) {
        enum verdict_on_time verdict = follower_judge_time(selection->follower, &line);
        if (verdict == TIME_TOO_LATE)
            return 0;
        if (verdict == TIME_WANTED)
            print_event(selection, &line);
    }
    return result;
}

static int run(const struct cli_args *cli)
{
    AUTO_FOLLOWER struct follower follower = FOLLOWER_EMPTY;
    int code = follower_read_flags(&follower, cli);
    AUTO_FREE char *state_folder = code ? NULL : locate_state_folder(cli);
    if (!state_folder)
        return code ? code : EXIT_NO_STACK;
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, state_folder);
    if ((code = locate_history(state_folder, "there are no events")))
        return code;
    if ((code = follower_watch(&follower, state_folder)))
        return code;

    AUTO(arena_release) struct arena arena = {0};
    AUTO(name_index_release) struct name_index names = {0};
    if ((code = log_names_resolve(cli, state_folder, NULL, &arena, &names)))
        return code;

    struct selection selection = {.follower = &follower, .names = &names};
    follower.query.last = count_lines(&selection, path);
    struct log_reader *reader = log_reader_query(path, &follower.query);
    int result;
    do
        result = print_events(&selection, reader);
    while (result == 0 && follower_wait(&follower, FOREVER, ignore_change, NULL));
    log_reader_close(reader);
    return result ? fail(EXIT_FAILED, "cannot read %s: %s", path, strerror(-result)) : EXIT_DONE;
}

static const struct flag flags[] = {FOLLOW_FLAGS, {0}};

const struct command command_events = {
    .name = "events",
    .usage = "[NAME...]",
    .summary = "Print what has happened: starts, crashes, restarts",
    .details =
        "Reads the stack's record of events, so it works after 'down' too. Here -f means --follow, and only "
        "--file names the stack file.\n\n"
        "Names mean what they do for 'logs'. --grep sees an event's kind, name and message.\n\n"
        "With --json, each line is an object with id, time, event, message and, unless it concerns the whole "
        "stack, name.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags = flags,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
