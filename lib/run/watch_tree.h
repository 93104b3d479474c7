/* Follows one entry of `watch` through the folders below it, and tells of each change that it covers.
 *
 * A *scan* walks those folders and watches each, in slices, so that the loop goes on. It also finds what the
 * kernel has not reported, by the files' times: changes from before a folder was watched, and those lost in
 * an overflow. */
#pragma once

#include "run/watch_table.h"

struct watch_listener {
    /* `at` is a time of file_clock. */
    void (*on_change)(struct watch_listener *listener, const char *path, int64_t at);
    void (*on_idle)(struct watch_listener *listener);
};

/* It tells of changes from `since` on, which is a time of file_clock. */
struct watch_tree *watch_tree_open(struct supervisor *supervisor, struct watch_table *table,
                                   const struct watch *watch, const char *path, int64_t since,
                                   struct watch_listener *listener);
/* Its interests are for the caller to remove. */
void watch_tree_close(struct watch_tree *tree);

/* What a table's owner passes on. */
void watch_tree_take_change(struct interest *interest, const struct file_change *change);
void watch_tree_rescan(struct watch_tree *tree, int64_t since);

/* True while it may know of a change that it has yet to tell. */
bool watch_tree_is_busy(const struct watch_tree *tree);
