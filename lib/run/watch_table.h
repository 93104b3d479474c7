/* The kernel's watches, and who is interested in each. Folders are watched, not files, because editors save
 * by replacing a file. */
#pragma once

#include "loop/file_watch.h"
#include "run/supervisor.h"

#include <limits.h>

enum interest_kind {
    INTEREST_CONTENTS,  /* in everything in the folder `path` */
    INTEREST_ENTRY,     /* in `path` as an entry of its folder: it is, or leads to, what is watched */
    INTEREST_GITIGNORE, /* likewise, in a .gitignore above that */
    INTEREST_MOUNT,     /* in the file `path`, whose folder hears nothing of it because it is a mount */
};

struct interest {
    struct watch_tree *tree;
    char *path;
    enum interest_kind kind;
    unsigned scan; /* the last of its tree that has come by; 0 if it is new */
    int entries;   /* how many in the folder are covered; UNSET until they have been counted */
};

struct watch_table;

struct watch_table_owner {
    /* It must add and remove no interest. */
    void (*on_change)(struct interest *interest, const struct file_change *change);
    /* Changes that were made after this time of file_clock may have been missed. */
    void (*on_overflow)(void *context, int64_t since);
};

/* NULL after a warning. */
struct watch_table *watch_table_open(struct supervisor *supervisor, const struct watch_table_owner *owner,
                                     void *context);
void watch_table_close(struct watch_table *table);
/* Takes the changes that the kernel has now, without waiting for the loop. */
void watch_table_read(struct watch_table *table);

/* Finds or adds it; NULL if it cannot be watched. It lasts until the next is added. */
struct interest *watch_table_add(struct watch_table *table, struct watch_tree *tree, enum interest_kind kind,
                                 const char *path);
#define NO_SCAN UINT_MAX /* which no interest has */
/* Removes the tree's interests whose scan is not this one. `on_removal`, which may be NULL, must add none. */
void watch_table_sweep(struct watch_table *table, const struct watch_tree *tree, unsigned scan,
                       void (*on_removal)(const struct interest *interest));
