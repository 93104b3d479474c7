#include "follow.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/colour.h"
#include "log/printable.h"
#include "loop/blocking.h"
#include "loop/file_watch.h"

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

/* The kernel reports a folder's removal only once its last open file is closed. So two folders above it are
 * watched too, to see it being created again.
 */
static int add_watches(struct follower *follower)
{
    AUTO_FREE char *above = xstrdup(follower->folder);
    char *slash;
    for (int watched = 0; watched < 2 && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        watched += file_watch_add(follower->changes_fd, *above ? above : "/", FILE_APPEARED) >= 0;
    }
    follower->folder_watch =
        file_watch_add(follower->changes_fd, follower->folder, FILE_APPEARED | FILE_WRITTEN);
    return follower->folder_watch < 0 && follower->folder_watch != -ENOENT ? follower->folder_watch : 0;
}

int follower_watch(struct follower *follower, const char *folder)
{
    follower->folder = folder;
    if (follower->extent != LOG_FOLLOW)
        return EXIT_DONE;
    follower->changes_fd = file_watch_open();
    int error = follower->changes_fd < 0 ? -errno : add_watches(follower);
    return error ? fail(EXIT_FAILED, "cannot watch %s with inotify: %s", folder, strerror(-error))
                 : EXIT_DONE;
}

void follower_release(struct follower *follower)
{
    close_descriptor(&follower->changes_fd);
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
    if (*change->name && change->watch == follower->folder_watch) {
        listener->changed(listener->context, change->name);
    } else if (!*change->name || strstr(follower->folder, change->name)) {
        add_watches(follower);
        listener->changed(listener->context, NULL);
    }
}

bool follower_wait(struct follower *follower, bool sleep, void (*changed)(void *context, const char *file),
                   void *context)
{
    if (fflush(stdout) == EOF || ferror(stdout))
        return false;
    if (follower->extent != LOG_FOLLOW)
        return !sleep;
    struct pollfd waits[] = {{.fd = follower->changes_fd, .events = POLLIN}, {.fd = STDOUT_FILENO}};
    if (blocking_poll(waits, COUNT_OF(waits), sleep ? -1 : 0) < 0 || waits[1].revents)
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
    fail(EXIT_DONE, "%s: %s", name, gap->text);
}
