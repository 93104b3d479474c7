#include "run/watch.h"

#include "plan/host.h"
#include "run/report.h"
#include "run/watch_restarts.h"
#include "run/watch_tree.h"

/* Files that never stop changing must not hold a request for ever. */
enum { LONGEST_WAIT_MS = 10000 };
/* A file's times can be this far behind file_clock. */
enum { LONGEST_TICK_NS = 10 * 1000 * 1000 };

/* Services that watch one path with the same filters share a tree, which also outlasts a reload. */
struct subscription {
    struct watcher *watcher;
    struct watch_listener listener;
    struct watch_tree *tree;
    const char **services;
};

struct waiter {
    struct control_request request;
    json_t *body;
    void (*serve)(const struct control_request *request);
};

struct watcher {
    struct supervisor *supervisor;
    struct watch_table *table;
    struct watch_restarts *restarts;
    struct {
        char *key;
        struct subscription *value;
    } * subscriptions;
    struct waiter *waiters;
    struct timer patience;
    int64_t read_at; /* by file_clock: when it was last asked whether it is settled */
};

static void serve_waiters(struct timer *patience)
{
    struct watcher *watcher = CONTAINER_OF(patience, struct watcher, patience);
    AUTO_ARRAY struct waiter *waiters = watcher->waiters;
    watcher->waiters = NULL;
    timer_cancel(patience);
    EACH (waiter, waiters) {
        waiter.serve(&waiter.request);
        json_decref(waiter.body);
    }
}

static bool is_settled(const struct watcher *watcher)
{
    for (ptrdiff_t index = 0; index < shlen(watcher->subscriptions); index++) {
        if (watch_tree_is_busy(watcher->subscriptions[index].value->tree))
            return false;
    }
    return !watch_restarts_are_due(watcher->restarts);
}

static void release_waiters_if_settled(struct supervisor *supervisor)
{
    struct watcher *watcher = supervisor->watcher;
    if (watcher->waiters && is_settled(watcher))
        timer_set(&watcher->patience, 0, serve_waiters);
}

bool watcher_is_settled(struct supervisor *supervisor)
{
    struct watcher *watcher = supervisor->watcher;
    if (!watcher)
        return true;
    watch_restarts_hurry(watcher->restarts);
    watcher->read_at = file_clock();
    watch_table_read(watcher->table);
    return is_settled(watcher);
}

void watcher_serve_when_settled(const struct control_request *request,
                                void (*serve)(const struct control_request *request))
{
    struct watcher *watcher = request->supervisor->watcher;
    if (watcher_is_settled(request->supervisor)) {
        serve(request);
        return;
    }
    struct waiter waiter = {*request, json_deep_copy(request->body), serve};
    waiter.request.body = waiter.body;
    if (!watcher->waiters || timer_due_in(&watcher->patience) == 0)
        timer_set(&watcher->patience, LONGEST_WAIT_MS, serve_waiters);
    arrput(watcher->waiters, waiter);
}

static void on_change(struct watch_listener *listener, const char *path, int64_t at)
{
    const struct subscription *subscription = CONTAINER_OF(listener, struct subscription, listener);
    EACH (service, subscription->services)
        watch_restarts_note(subscription->watcher->restarts, service, path, at);
}

static void on_idle(struct watch_listener *listener)
{
    release_waiters_if_settled(CONTAINER_OF(listener, struct subscription, listener)->watcher->supervisor);
}

static void on_overflow(void *context, int64_t since)
{
    const struct watcher *watcher = context;
    for (ptrdiff_t index = 0; index < shlen(watcher->subscriptions); index++)
        watch_tree_rescan(watcher->subscriptions[index].value->tree, since);
}

static struct watcher *open_watcher(struct supervisor *supervisor)
{
    static const struct watch_table_owner owner = {watch_tree_take_change, on_overflow};
    struct watcher *watcher = xcalloc(1, sizeof *watcher);
    watcher->table = watch_table_open(supervisor, &owner, watcher);
    if (!watcher->table) {
        free(watcher);
        return NULL;
    }
    watcher->supervisor = supervisor;
    watcher->restarts = watch_restarts_open(supervisor, release_waiters_if_settled);
    sh_new_strdup(watcher->subscriptions);
    return watcher;
}

static void subscribe(struct watcher *watcher, const struct entry *entry, const char *path, int64_t since)
{
    const struct watch *watch = entry->service->watch;
    AUTO_TEXT struct text key = {0};
    text_printf(&key, "%d %s", watch->gitignore, path);
    for (size_t index = 0; index < watch->ignore.count; index++)
        text_printf(&key, "//%s", watch->ignore.items[index]);
    struct subscription *subscription = shget(watcher->subscriptions, key.bytes);
    if (!subscription) {
        subscription = xcalloc(1, sizeof *subscription);
        *subscription = (struct subscription){.watcher = watcher, .listener = {on_change, on_idle}};
        subscription->tree =
            watch_tree_open(watcher->supervisor, watcher->table, watch, path, since, &subscription->listener);
        shput(watcher->subscriptions, key.bytes, subscription);
    }
    arrput(subscription->services, entry->name);
}

static void free_subscription(struct subscription *subscription)
{
    watch_tree_close(subscription->tree);
    arrfree(subscription->services);
    free(subscription);
}

static void drop_unused(struct watcher *watcher)
{
    for (ptrdiff_t index = shlen(watcher->subscriptions); index--;) {
        struct subscription *subscription = watcher->subscriptions[index].value;
        if (subscription->services)
            continue;
        AUTO_FREE char *key = xstrdup(watcher->subscriptions[index].key);
        watch_table_sweep(watcher->table, subscription->tree, NO_SCAN, NULL);
        free_subscription(subscription);
        (void)shdel(watcher->subscriptions, key);
    }
}

static void warn_of_missing_paths(struct supervisor *supervisor, const struct entry *entry)
{
    AUTO(diag_release) struct diag diag = {0};
    host_check_watch(entry, &diag);
    EACH (finding, diag.findings)
        report_warning(supervisor, NULL, "%s", finding.message);
}

/* Where it begins to watch, changes count from `since`, a time of file_clock. */
static void follow_config(struct supervisor *supervisor, int64_t since)
{
    const struct spec *spec = supervisor_spec(supervisor);
    for (ptrdiff_t index = 0; supervisor->watcher && index < shlen(supervisor->watcher->subscriptions);
         index++)
        arrfree(supervisor->watcher->subscriptions[index].value->services);
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (!entry->service || !entry->service->watch)
            continue;
        if (!supervisor->watcher && !(supervisor->watcher = open_watcher(supervisor)))
            return;
        warn_of_missing_paths(supervisor, entry);
        for (size_t index = 0; index < entry->service->watch->paths.count; index++)
            subscribe(supervisor->watcher, entry, entry->service->watch->paths.items[index], since);
    }
    if (supervisor->watcher) {
        drop_unused(supervisor->watcher);
        release_waiters_if_settled(supervisor);
    }
}

void watcher_update(struct supervisor *supervisor)
{
    follow_config(supervisor, file_clock());
}

void watcher_carry(struct supervisor *supervisor, struct handover stack)
{
    int64_t read_at =
        handover_number(stack, "watched_until", supervisor->watcher ? supervisor->watcher->read_at : 0);
    if (stack.is_taking)
        follow_config(supervisor, read_at ? read_at - LONGEST_TICK_NS : file_clock());
}

void watcher_close(struct supervisor *supervisor)
{
    struct watcher *watcher = supervisor->watcher;
    if (!watcher)
        return;
    serve_waiters(&watcher->patience);
    for (ptrdiff_t index = 0; index < shlen(watcher->subscriptions); index++)
        free_subscription(watcher->subscriptions[index].value);
    shfree(watcher->subscriptions);
    watch_table_close(watcher->table);
    watch_restarts_close(watcher->restarts);
    free(watcher);
    supervisor->watcher = NULL;
}
