#include "follow.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/colour.h"
#include "log/printable.h"

const struct flag follow_flags[] = {
    {.name = "follow", .letter = 'f', .help = "Go on printing new lines, until interrupted"},
    {.name = "lines", .letter = 'n', .value = "N", .help = "Start N lines before the end of each log"},
    {.name = "raw", .help = "Leave out the time stamp and the prefix"},
    {0},
};

int follower_read_flags(struct follower *follower, const struct cli_args *cli)
{
    const char *last = flag_value(cli, "lines");
    if (last && (!*last || last[strspn(last, "0123456789")]))
        return fail(EXIT_USAGE, "-n takes a number of lines, not '%s'", last);
    follower->last = last ? strtoul(last, NULL, 10) : LOG_EVERY_LINE;
    follower->extent = flag_given(cli, "follow") ? LOG_FOLLOW : LOG_UNTIL_NOW;
    follower->raw = flag_given(cli, "raw");
    follower->json = flag_given(cli, "json");
    follower->colour = colour_wanted(STDOUT_FILENO);
    follower->terminal = isatty(STDOUT_FILENO);
    return follower->raw && follower->json ? fail(EXIT_USAGE, "choose one of --raw and --json") : EXIT_DONE;
}

/* The kernel tells of a folder's removal only when its last file is closed, so its return is seen from above.
 */
static int add_watches(struct follower *follower)
{
    enum { ARRIVALS = IN_CREATE | IN_MOVED_TO };
    AUTO_FREE char *above = xstrdup(follower->folder);
    char *slash;
    for (int watched = 0; watched < 2 && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        watched += inotify_add_watch(follower->inotify, *above ? above : "/", ARRIVALS) >= 0;
    }
    follower->folder_watch = inotify_add_watch(follower->inotify, follower->folder, ARRIVALS | IN_MODIFY);
    return follower->folder_watch < 0 && errno != ENOENT ? -errno : 0;
}

int follower_watch(struct follower *follower, const char *folder)
{
    follower->folder = folder;
    if (follower->extent != LOG_FOLLOW)
        return EXIT_DONE;
    follower->inotify = inotify_init1(IN_CLOEXEC);
    int error = follower->inotify < 0 ? -errno : add_watches(follower);
    return error ? fail(EXIT_FAILED, "cannot watch %s with inotify: %s", folder, strerror(-error))
                 : EXIT_DONE;
}

void follower_release(struct follower *follower)
{
    close_descriptor(&follower->inotify);
}

bool follower_wait(struct follower *follower, bool sleep, void (*changed)(void *context, const char *file),
                   void *context)
{
    if (fflush(stdout) == EOF || ferror(stdout))
        return false;
    if (follower->extent != LOG_FOLLOW)
        return !sleep;
    struct pollfd waits[] = {{.fd = follower->inotify, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    if (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), sleep ? -1 : 0)) < 0 || waits[1].revents)
        return false;

    _Alignas(struct inotify_event) char news[65536];
    ssize_t length = waits[0].revents ? read(follower->inotify, news, sizeof news) : 0;
    const struct inotify_event *event;
    for (ssize_t at = 0; at < length; at += (ssize_t)sizeof *event + event->len) {
        event = (const struct inotify_event *)(news + at);
        if (event->len && event->wd == follower->folder_watch) {
            changed(context, event->name);
        } else if (!event->len || strstr(follower->folder, event->name)) {
            add_watches(follower);
            changed(context, NULL);
        }
    }
    return true;
}

void follower_print_text(const struct follower *follower, const char *bytes, size_t length)
{
    AUTO_TEXT struct text safe = {0};
    if (follower->terminal && !follower->raw) {
        printable_add(&safe, bytes, length, follower->colour);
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
    fail(EXIT_DONE, "%s: %s", name, gap->text);
}
