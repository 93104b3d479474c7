#include "run/watch.h"

#include "run/replies.h"
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "loop/fd_watch.h"
#include "loop/file_watch.h"
#include "run/creates.h"
#include "run/report.h"

/* A save or a checkout is many changes; one that never pauses must not put the restart off for ever. */
enum { QUIET_MS = 100, LONGEST_BURST_MS = 2000 };

/* Folders are watched, never files, because editors save by replacing a file. */
struct interest {
    const char *service;
    const char *path; /* as in the spec */
    char *folder;
    char *only; /* the one name in the folder that leads to `path`; NULL if the folder is in `path` */
};

struct watcher {
    struct supervisor *supervisor;
    struct fd_watch changes;
    struct {
        int key;
        struct interest *value;
    } * interests;
    struct {
        char *key;   /* a service */
        char *value; /* what has changed */
    } * due;
    struct timer quiet;
    millis burst_began;
    bool is_stale; /* a path may now lead elsewhere */
    bool has_complained;
};

static bool is_noise(const char *name)
{
    static const char *const patterns[] = {".git",   ".hg", "__pycache__", "*~",
                                           ".*.sw?", ".#*", "#*#",         "4913"};
    for (size_t index = 0; index < COUNT_OF(patterns); index++) {
        if (fnmatch(patterns[index], name, 0) == 0)
            return true;
    }
    return false;
}

static bool is_same(const struct interest *one, const struct interest *other)
{
    return one->path == other->path && one->service == other->service &&
           (one->only && other->only ? strcmp(one->only, other->only) == 0 : one->only == other->only);
}

/* False if the folder cannot be watched. */
static bool add_interest(struct watcher *watcher, struct interest interest)
{
    int id = file_watch_add(watcher->changes.fd, interest.folder, ANY_FILE_CHANGE);
    if (id < 0) {
        if (id == -ENOSPC && !watcher->has_complained)
            report_warning(watcher->supervisor, interest.service,
                           "cannot watch %s: raise fs.inotify.max_user_watches", interest.folder);
        watcher->has_complained |= id == -ENOSPC;
        return false;
    }
    struct interest *list = hmget(watcher->interests, id);
    interest.folder = xstrdup(interest.folder);
    interest.only = interest.only ? xstrdup(interest.only) : NULL;
    EACH (known, list) {
        if (is_same(&known, &interest)) { /* the folder may have been renamed */
            free(known.folder);
            free(known.only);
            list[known_index] = interest;
            return true;
        }
    }
    arrput(list, interest);
    hmput(watcher->interests, id, list);
    return true;
}

static void watch_tree(struct watcher *watcher, const char *service, const char *path, char *folder)
{
    if (strcmp(folder, watcher->supervisor->options->state_folder) == 0 ||
        !add_interest(watcher, (struct interest){service, path, folder, NULL}))
        return;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        AUTO_FREE char *below = xasprintf("%s/%s", folder, name);
        struct stat about;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !is_noise(name) &&
            lstat(below, &about) == 0 && S_ISDIR(about.st_mode))
            watch_tree(watcher, service, path, below);
    }
    if (listing)
        closedir(listing);
}

/* The nearest folder above that exists tells when the path is made, replaced or written. */
static void watch_from_above(struct watcher *watcher, const char *service, const char *path,
                             const char *target)
{
    AUTO_FREE char *folder = xstrdup(target);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (slash[1] &&
            add_interest(watcher, (struct interest){service, path, *folder ? folder : "/", slash + 1}))
            return;
    }
}

static void watch_path(struct watcher *watcher, const char *service, const char *path)
{
    AUTO_FREE char *real = path_absolute(path);
    watch_from_above(watcher, service, path, path);
    if (strcmp(real, path) != 0)
        watch_from_above(watcher, service, path, real);
    watch_tree(watcher, service, path, real);
}

static void restart_due(struct timer *timer)
{
    struct watcher *watcher = CONTAINER_OF(timer, struct watcher, quiet);
    struct supervisor *supervisor = watcher->supervisor;
    AUTO_ARRAY struct node **nodes = NULL;
    for (ptrdiff_t index = 0; index < shlen(watcher->due); index++) {
        struct node *node = core_find(supervisor->core, watcher->due[index].key);
        AUTO_FREE char *changed = watcher->due[index].value;
        if (node && node->desired.selected && node->desired.hold == HOLD_NONE &&
            !core_is_stopping(supervisor->core)) {
            report_event(supervisor, (struct event){.kind = "changed", .name = node->name}, "%s has changed",
                         changed);
            arrput(nodes, node);
        }
    }
    shfree(watcher->due);
    if (watcher->is_stale)
        watcher_update(supervisor);
    if (nodes) {
        struct open_request *open = open_request_new(NULL, true);
        creates_request(supervisor, nodes, true);
        open_request_submitted(supervisor, open,
                               core_restart(core_now(supervisor), open_request_id(open), nodes));
    }
}

static void note_change(struct watcher *watcher, const char *service, const char *path)
{
    if (!watcher->due) {
        sh_new_strdup(watcher->due);
        watcher->burst_began = loop_now();
    }
    if (shgeti(watcher->due, service) < 0)
        shput(watcher->due, service, xstrdup(path));
    if (loop_now() - watcher->burst_began < LONGEST_BURST_MS)
        timer_set(&watcher->quiet, QUIET_MS, restart_due);
}

static void take_change(struct watcher *watcher, struct interest interest, const struct file_change *event)
{
    if (interest.only ? strcmp(interest.only, event->name) != 0 : is_noise(event->name))
        return;
    AUTO_FREE char *changed = xasprintf("%s/%s", interest.folder, event->name);
    bool is_new = event->kind == FILE_APPEARED;
    if (strcmp(changed, watcher->supervisor->options->state_folder) == 0)
        return;
    watcher->is_stale |=
        interest.only ? event->kind != FILE_WRITTEN : event->is_folder && event->kind == FILE_MOVED_AWAY;
    if (is_new && interest.only)
        watch_path(watcher, interest.service, interest.path);
    else if (is_new && event->is_folder)
        watch_tree(watcher, interest.service, interest.path, changed);
    note_change(watcher, interest.service, changed);
}

static void forget_interests(struct interest *list)
{
    EACH (interest, list) {
        free(interest.folder);
        free(interest.only);
    }
    arrfree(list);
}

static void watch_everything(struct watcher *watcher, bool has_changed)
{
    const struct spec *spec = supervisor_spec(watcher->supervisor);
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        for (size_t index = 0; entry->service && index < entry->service->watch.count; index++) {
            watch_path(watcher, entry->name, entry->service->watch.items[index]);
            if (has_changed)
                note_change(watcher, entry->name, entry->service->watch.items[index]);
        }
    }
}

static void take_event(void *context, const struct file_change *event)
{
    struct watcher *watcher = context;
    if (event->kind == CHANGES_LOST) {
        watch_everything(watcher, true);
    } else if (event->kind == WATCH_ENDED) {
        forget_interests(hmget(watcher->interests, event->watch));
        (void)hmdel(watcher->interests, event->watch);
    } else if (event->kind == WATCHED_FOLDER_GONE) {
        EACH (interest, hmget(watcher->interests, event->watch)) {
            watcher->is_stale |= interest.only != NULL;
            if (interest.only)
                note_change(watcher, interest.service, interest.folder);
        }
    } else if (*event->name) {
        /* Looked up each time, because taking a change can add to the list. */
        for (ptrdiff_t index = 0; index < arrlen(hmget(watcher->interests, event->watch)); index++)
            take_change(watcher, hmget(watcher->interests, event->watch)[index], event);
    }
}

static void on_readable(struct fd_watch *changes, int events)
{
    (void)events;
    file_watch_read(changes->fd, take_event, CONTAINER_OF(changes, struct watcher, changes));
}

/* Leaves the watches themselves, so that no change is missed while the interests are made anew. */
static void forget_all_interests(struct watcher *watcher)
{
    for (ptrdiff_t index = 0; index < hmlen(watcher->interests); index++) {
        forget_interests(watcher->interests[index].value);
        watcher->interests[index].value = NULL;
    }
}

static bool has_watch(const struct spec *spec)
{
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (entry->service && entry->service->watch.count)
            return true;
    }
    return false;
}

static bool open_watcher(struct supervisor *supervisor)
{
    struct watcher *watcher = supervisor->watcher = xcalloc(1, sizeof *watcher);
    watcher->supervisor = supervisor;
    int error = fd_watch_open(&watcher->changes, file_watch_open(), UV_READABLE, on_readable);
    if (error) {
        report_warning(supervisor, NULL, "cannot watch any file: %s", strerror(-error));
        watcher_close(supervisor);
    }
    return !error;
}

void watcher_update(struct supervisor *supervisor)
{
    if (!supervisor->watcher && !(has_watch(supervisor_spec(supervisor)) && open_watcher(supervisor)))
        return;
    struct watcher *watcher = supervisor->watcher;
    watcher->is_stale = false;
    forget_all_interests(watcher);
    watch_everything(watcher, false);
    for (ptrdiff_t index = 0; index < hmlen(watcher->interests); index++) {
        if (!watcher->interests[index].value)
            file_watch_remove(watcher->changes.fd, watcher->interests[index].key);
    }
}

void watcher_close(struct supervisor *supervisor)
{
    struct watcher *watcher = supervisor->watcher;
    if (!watcher)
        return;
    fd_watch_close(&watcher->changes);
    forget_all_interests(watcher);
    hmfree(watcher->interests);
    timer_cancel(&watcher->quiet);
    for (ptrdiff_t index = 0; index < shlen(watcher->due); index++)
        free(watcher->due[index].value);
    shfree(watcher->due);
    free(watcher);
    supervisor->watcher = NULL;
}
