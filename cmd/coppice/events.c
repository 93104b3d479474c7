#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/colour.h"
#include "control/event.h"
#include "follow.h"
#include "locate.h"

static void print_event(const struct follower *follower, const struct log_line *line)
{
    /* A supervisor that is killed in the middle of a write leaves part of a line. */
    AUTO_JSON json_t *event = json_loadb(line->text, line->length, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(event)) {
        follower_print_gap("events",
                           line->is_gap ? line : &(struct log_line){.text = "skipped a damaged line"});
        return;
    }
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
    follower_print_text(follower, message, strlen(message));
}

static void ignore_change(void *context, const char *file)
{
    (void)context, (void)file;
}

static int run(const struct cli_args *cli)
{
    AUTO_FOLLOWER struct follower follower = FOLLOWER_EMPTY;
    int code = follower_read_flags(&follower, cli);
    AUTO_FREE char *state_folder = code ? NULL : locate_state_folder(cli);
    if (!state_folder)
        return code ? code : EXIT_NO_STACK;
    AUTO_FREE char *path = xasprintf("%s/events.jsonl", state_folder), *rotated = xasprintf("%s.1", path);
    if (access(path, F_OK) < 0 && access(rotated, F_OK) < 0 &&
        (code = locate_running(state_folder, "there are no events")))
        return code;
    if ((code = follower_watch(&follower, state_folder)))
        return code;

    struct log_reader *reader = log_reader_open(path, follower.last, follower.extent);
    int result;
    do {
        for (struct log_line line; (result = log_reader_next(reader, &line)) > 0;)
            print_event(&follower, &line);
    } while (result == 0 && follower_wait(&follower, true, ignore_change, NULL));
    log_reader_close(reader);
    return result ? fail(EXIT_FAILED, "cannot read %s: %s", path, strerror(-result)) : EXIT_DONE;
}

const struct command command_events = {
    .name = "events",
    .summary = "Print what has happened: starts, crashes, restarts",
    .details =
        "Reads the stack's record of events, so it works after 'down' too. Here -f means --follow, and only "
        "--file names the stack file.\n\n"
        "With --json, each line is an object with time, event, message and, unless it concerns the whole "
        "stack, name.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags = follow_flags,
    .run = run,
};
