#include "run/watch_table.h"

#include "loop/fd_watch.h"
#include "run/report.h"

#include <errno.h>
#include <string.h>

/* In an iteration, the second read usually finds the queue empty. */
enum { BATCHES_PER_TURN = 2, BATCHES_ON_REQUEST = 32 };

struct watch_table {
    struct supervisor *supervisor;
    const struct watch_table_owner *owner;
    void *context;
    struct fd_watch changes;
    struct {
        int key;
        struct interest *value;
    } * watches;
    int64_t emptied_at; /* when the kernel's queue was last found empty */
    bool has_warned;
};

static void remove_watch(struct watch_table *table, int id)
{
    struct interest *list = hmget(table->watches, id);
    EACH (interest, list)
        free(interest.path);
    arrfree(list);
    (void)hmdel(table->watches, id);
}

static void take_change(void *context, const struct file_change *change)
{
    struct watch_table *table = context;
    if (change->kind == CHANGES_LOST) {
        table->owner->on_overflow(table->context, table->emptied_at);
    } else if (change->kind == WATCH_ENDED) {
        remove_watch(table, change->watch);
    } else {
        struct interest *list = hmget(table->watches, change->watch);
        for (ptrdiff_t index = 0; index < arrlen(list); index++)
            table->owner->on_change(&list[index], change);
    }
}

static void read_batches(struct watch_table *table, int most)
{
    for (int batch = 0; batch < most; batch++) {
        int64_t now = file_clock();
        if (!file_watch_read(table->changes.fd, take_change, table)) {
            table->emptied_at = now;
            return;
        }
    }
}

void watch_table_read(struct watch_table *table)
{
    read_batches(table, BATCHES_ON_REQUEST);
}

static void on_readable(struct fd_watch *changes, int events)
{
    (void)events;
    read_batches(CONTAINER_OF(changes, struct watch_table, changes), BATCHES_PER_TURN);
}

static bool is_in_folder(enum interest_kind kind)
{
    return kind == INTEREST_ENTRY || kind == INTEREST_GITIGNORE;
}

static int add_watch(struct watch_table *table, enum interest_kind kind, const char *path)
{
    AUTO_FREE char *watched = xstrdup(path);
    if (is_in_folder(kind))
        *strrchr(watched, '/') = '\0';
    int id = kind == INTEREST_MOUNT
                 ? file_watch_add_file(table->changes.fd, watched)
                 : file_watch_add(table->changes.fd, *watched ? watched : "/", ANY_FILE_CHANGE);
    if (id == -ENOSPC && !table->has_warned)
        report_warning(table->supervisor, NULL, "cannot watch %s: raise fs.inotify.max_user_watches",
                       watched);
    table->has_warned |= id == -ENOSPC;
    return id;
}

struct interest *watch_table_add(struct watch_table *table, struct watch_tree *tree, enum interest_kind kind,
                                 const char *path)
{
    int id = add_watch(table, kind, path);
    if (id < 0)
        return NULL;
    struct interest *list = hmget(table->watches, id), *found = NULL;
    for (ptrdiff_t index = 0; index < arrlen(list) && !found; index++) {
        if (list[index].tree == tree && list[index].kind == kind &&
            (!is_in_folder(kind) || strcmp(list[index].path, path) == 0))
            found = &list[index];
    }
    if (!found) {
        arrput(list, ((struct interest){.tree = tree, .kind = kind, .entries = UNSET}));
        hmput(table->watches, id, list);
        found = &arrlast(list);
    }
    free(found->path); /* it may have been renamed */
    found->path = xstrdup(path);
    return found;
}

void watch_table_sweep(struct watch_table *table, const struct watch_tree *tree, unsigned scan,
                       void (*on_removal)(const struct interest *interest))
{
    /* Backwards, because a removal moves the last item into the gap. */
    for (ptrdiff_t watch = hmlen(table->watches); watch--;) {
        struct interest *list = table->watches[watch].value;
        for (ptrdiff_t index = arrlen(list); index--;) {
            if (list[index].tree != tree || list[index].scan == scan)
                continue;
            if (on_removal)
                on_removal(&list[index]);
            free(list[index].path);
            arrdelswap(list, index);
        }
        if (!arrlen(list)) {
            file_watch_remove(table->changes.fd, table->watches[watch].key);
            remove_watch(table, table->watches[watch].key);
        }
    }
}

struct watch_table *watch_table_open(struct supervisor *supervisor, const struct watch_table_owner *owner,
                                     void *context)
{
    struct watch_table *table = xcalloc(1, sizeof *table);
    *table = (struct watch_table){
        .supervisor = supervisor, .owner = owner, .context = context, .emptied_at = file_clock()};
    int error = fd_watch_open(&table->changes, file_watch_open(), UV_READABLE, on_readable);
    if (!error)
        return table;
    report_warning(supervisor, NULL, "cannot watch any file: %s", strerror(-error));
    free(table);
    return NULL;
}

void watch_table_close(struct watch_table *table)
{
    fd_watch_close(&table->changes);
    while (hmlen(table->watches))
        remove_watch(table, table->watches[0].key);
    hmfree(table->watches);
    free(table);
}
