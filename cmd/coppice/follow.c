#include "follow.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/colour.h"
#include "control/event.h"
#include "log/printable.h"
#include "loop/blocking.h"
#include "loop/clock.h"
#include "loop/file_watch.h"

static bool read_time(const struct cli_args *cli, const char *name, struct stamp *stamp, millis *time)
{
    const char *value = flag_value(cli, name);
    millis ago;
    if (!value)
        return true;
    if (duration_parse(value, &ago) == QUANTITY_OK) {
        *time = wall_clock_now() - ago;
    } else if (!stamp_parse(value, time)) {
        fail(EXIT_USAGE,
             "--%s takes a duration such as 10m, or a time such as 09:30 or 2026-01-15T09:30:00Z, not '%s'",
             name, value);
        return false;
    }
    *stamp = stamp_at(MAX(*time, 0));
    return true;
}

static int read_filters(struct follower *follower, const struct cli_args *cli)
{
    millis since = 0;
    follower->ends_at = FOREVER;
    if (!read_time(cli, "since", &follower->since, &since) ||
        !read_time(cli, "until", &follower->until, &follower->ends_at))
        return EXIT_USAGE;
    if (*follower->since.text && since > follower->ends_at)
        return fail(EXIT_USAGE, "--since is later than --until");
    follower->query.since = *follower->since.text ? follower->since.text : NULL;

    const char *source = flag_value(cli, "grep");
    AUTO_TEXT struct text problem = {0};
    if (source && !(follower->pattern = pattern_compile(source, &problem)))
        return fail(EXIT_USAGE, "--grep cannot use '%s': %s", source, problem.bytes);
    return EXIT_DONE;
}

int follower_read_flags(struct follower *follower, const struct cli_args *cli)
{
    const char *last = flag_value(cli, "lines");
    if (last && (!*last || last[strspn(last, "0123456789")]))
        return fail(EXIT_USAGE, "-n takes a number of lines, not '%s'", last);
    follower->query.last = last ? strtoul(last, NULL, 10) : LOG_EVERY_LINE;
    follower->query.extent = flag_given(cli, "follow") ? LOG_FOLLOW : LOG_UNTIL_NOW;
    follower->raw = flag_given(cli, "raw");
    follower->json = flag_given(cli, "json");
    follower->colour = colour_wanted(STDOUT_FILENO);
    follower->terminal = isatty(STDOUT_FILENO);
    return follower->raw && follower->json ? fail(EXIT_USAGE, "choose one of --raw and --json")
                                           : read_filters(follower, cli);
}

/* The kernel reports a folder's removal only once its last open file is closed. So two folders above it are
 * watched too, to see it being created again.
 */
static int add_watches(struct follower *follower)
{
    AUTO_FREE char *above = xstrdup(follower->folder);
    char *slash;
    for (int watched = 0; watched < 2 && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        int changes = FILE_APPEARED | (follower->watches_events && !watched ? FILE_WRITTEN : 0);
        watched += file_watch_add(follower->changes_fd, *above ? above : "/", changes) >= 0;
    }
    follower->folder_watch =
        file_watch_add(follower->changes_fd, follower->folder, FILE_APPEARED | FILE_WRITTEN);
    return follower->folder_watch < 0 && follower->folder_watch != -ENOENT ? follower->folder_watch : 0;
}

int follower_watch(struct follower *follower, const char *folder)
{
    follower->folder = folder;
    if (follower->query.extent != LOG_FOLLOW)
        return EXIT_DONE;
    follower->changes_fd = file_watch_open();
    int error = follower->changes_fd < 0 ? -errno : add_watches(follower);
    return error ? fail(EXIT_FAILED, "cannot watch %s with inotify: %s", folder, strerror(-error))
                 : EXIT_DONE;
}

void follower_release(struct follower *follower)
{
    close_descriptor(&follower->changes_fd);
    pattern_free(&follower->pattern);
}

enum verdict_on_time follower_judge_time(const struct follower *follower, const struct log_line *line)
{
    if (!*line->time || line->is_gap)
        return TIME_WANTED;
    if (*follower->until.text && strcmp(line->time, follower->until.text) > 0)
        return TIME_TOO_LATE;
    return *follower->since.text && strcmp(line->time, follower->since.text) < 0 ? TIME_TOO_EARLY
                                                                                 : TIME_WANTED;
}

bool follower_matches(const struct follower *follower, const char *text, size_t length)
{
    if (!follower->pattern)
        return true;
    if (strcspn(text, "\033\r") == length)
        return pattern_matches(follower->pattern, text);
    /* The pattern was written for the line as people see it, without its colours. */
    AUTO_TEXT struct text plain = {0};
    printable_add_output(&plain, text, length, false);
    return pattern_matches(follower->pattern, text_string(&plain));
}

/* The pattern cannot rule out lines that follower_matches would first change. */
static bool may_match(const void *pattern, const char *lines, size_t length)
{
    return strchrnul(lines, '\033') < lines + length || strchr(lines, '\r') ||
           pattern_may_match(pattern, lines);
}

struct log_filter follower_filter(const struct follower *follower)
{
    return (struct log_filter){follower->pattern ? may_match : NULL, follower->pattern};
}

struct listener {
    struct follower *follower;
    void (*changed)(void *context, const char *file);
    void *context;
};

static void on_file_change(void *context, const struct file_change *change)
{
    const struct listener *listener = context;
    struct follower *follower = listener->follower;
    if (*change->name &&
        (change->watch == follower->folder_watch || strcmp(change->name, EVENTS_FILE) == 0)) {
        listener->changed(listener->context, change->name);
    } else if (!*change->name || strstr(follower->folder, change->name)) {
        add_watches(follower);
        listener->changed(listener->context, NULL);
    }
}

bool follower_wait(struct follower *follower, millis timeout,
                   void (*changed)(void *context, const char *file), void *context)
{
    if (fflush(stdout) == EOF || ferror(stdout))
        return false;
    millis left = follower->ends_at - wall_clock_now();
    if (follower->query.extent != LOG_FOLLOW || left < 0)
        return timeout == 0;
    timeout = MIN(MIN(timeout, left + 1), INT_MAX);
    struct pollfd waits[] = {{.fd = follower->changes_fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    if (blocking_poll(waits, COUNT_OF(waits), (int)timeout) < 0 || waits[1].revents)
        return false;
    if (waits[0].revents)
        file_watch_read(follower->changes_fd, on_file_change, &(struct listener){follower, changed, context});
    return true;
}

void follower_print_text(const struct follower *follower, const char *bytes, size_t length)
{
    AUTO_TEXT struct text safe = {0};
    if (follower->terminal && !follower->raw) {
        printable_add_output(&safe, bytes, length, follower->colour);
        text_add_string(&safe, follower->colour ? COLOUR_OFF : "");
        bytes = safe.bytes;
        length = safe.length;
    }
    fwrite(bytes, 1, length, stdout);
    putchar('\n');
}

void follower_print_gap(const char *name, const struct log_line *gap)
{
    fflush(stdout);
    note("%s: %s", name, gap->text);
}
