#include "ask.h"
#include "base/colour.h"
#include "control/incident_file.h"
#include "follow.h"
#include "locate.h"
#include "loop/clock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { NAMES_SHOWN = 12 };

/* It counts if it was still going on then. */
static bool is_since(const json_t *incident, millis since)
{
    millis began;
    const json_t *duration = json_object_get(incident, "duration_ms");
    return !json_is_integer(duration) || !stamp_parse(json_get_string(incident, "time"), &began) ||
           began >= since - json_integer_value(duration);
}

static bool has_same(const json_t *one, const json_t *other, const char *key)
{
    return json_equal(json_object_get(one, key), json_object_get(other, key));
}

static void print_failure(const struct follower *follower, const json_t *failure)
{
    const char *reason = json_get_string(failure, "reason");
    follower_print_text(follower, reason, strlen(reason));
    const json_t *lines = json_object_get(failure, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        printf("  | ");
        follower_print_text(follower, json_is_string(line) ? json_string_value(line) : "",
                            json_string_length(line));
    }
}

static void print_incident(const struct follower *follower, const json_t *incident)
{
    const char *state = json_get_string(incident, "state");
    const char *colour = strcmp(state, "recovered") == 0 ? COLOUR_GREEN : COLOUR_RED;
    printf("%s #%lld %s%s%s ", json_get_string(incident, "time"), json_get_integer(incident, "id"),
           follower->colour ? colour : "", json_get_string(incident, "name"),
           follower->colour ? COLOUR_OFF : "");
    print_failure(follower, incident);

    const json_t *last = json_object_get(incident, "last_failure");
    bool has_changed = last && !(has_same(last, incident, "name") && has_same(last, incident, "reason"));
    if (json_get_integer(incident, "failures") > 1)
        printf("  %lld failures in all%s", json_get_integer(incident, "failures"), has_changed ? "" : "\n");
    if (has_changed) {
        printf("; the last time, %s ", json_get_string(last, "name"));
        print_failure(follower, last);
    }
    if (json_object_get(incident, "rolled_back"))
        printf("  a reload was rolled back for it\n");
    const json_t *names = json_object_get(incident, "restarted");
    size_t count = json_array_size(names);
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++)
        printf("%s%s", i ? ", " : "  it took down ", json_string_value(json_array_get(names, i)));
    if (count)
        printf(count > NAMES_SHOWN ? " and %zu more\n" : "\n", count - NAMES_SHOWN);
    if (strcmp(state, "open") == 0)
        printf("  it is not over\n");
    else
        printf(strcmp(state, "recovered") == 0 ? "  all was back after %s\n" : "  it was stopped after %s\n",
               duration_format(json_get_integer(incident, "duration_ms")).text);
}

static int run(const struct cli_args *cli)
{
    AUTO_FOLLOWER struct follower follower = FOLLOWER_EMPTY;
    int code = follower_read_flags(&follower, cli);
    AUTO_FREE char *state_folder = code ? NULL : locate_state_folder(cli);
    if (!state_folder)
        return code ? code : EXIT_NO_STACK;
    if ((code = locate_history(state_folder, "there are no incidents")))
        return code;
    AUTO_JSON json_t *all = incident_file_read(state_folder);
    if (!all)
        return fail(EXIT_FAILED, "cannot read %s/" INCIDENT_FILE ": %s", state_folder, strerror(errno));

    millis since = 0;
    stamp_parse(follower.since.text, &since);
    AUTO_JSON json_t *result = json_pack("{s[]}", "incidents");
    json_t *incidents = json_object_get(result, "incidents");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (is_since(json_array_get(all, i), since))
            json_array_append(incidents, json_array_get(all, i));
    if (follower.json) {
        ask_print_json(result);
        return EXIT_DONE;
    }
    for (size_t i = 0; i < json_array_size(incidents); i++) {
        printf("%s", i ? "\n" : "");
        print_incident(&follower, json_array_get(incidents, i));
    }
    if (!json_array_size(incidents))
        puts("no incidents");
    return EXIT_DONE;
}

static const struct flag flags[] = {
    {.name = "since",
     .value = "TIME",
     .help = "Only those that lasted until this time, or this long ago: 09:30, 24h"},
    {0},
};

const struct command command_incidents = {
    .name = "incidents",
    .summary = "Tell each failure once, with what it took down",
    .details =
        "For each: what failed and how, its last lines, what went down with it, and how long it was until "
        "all was back. A crash loop is one incident. It reads the stack's record, so it works after "
        "'down' too.\n\n"
        "With --json: incidents, each with id, time, name, reason, lines, failures, restarted, state and "
        "duration_ms, which is null while it lasts; and, where they apply, last_failure and rolled_back.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags = flags,
    .run = run,
};
