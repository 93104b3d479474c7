/* Reports changes to the entries of folders, through inotify. A watch does not cover subfolders. */
#pragma once

#include <stdbool.h>

enum file_change_kind {
    FILE_APPEARED = 1 << 0, /* created, or moved in */
    FILE_WRITTEN = 1 << 1,
    FILE_ATTRIBUTES_CHANGED = 1 << 2,
    FILE_DELETED = 1 << 3,
    FILE_MOVED_AWAY = 1 << 4,
    WATCHED_FOLDER_GONE = 1 << 5, /* deleted or moved */
    ANY_FILE_CHANGE = (1 << 6) - 1,

    /* These two are reported without being asked for. */
    WATCH_ENDED = 1 << 6,  /* its id is no longer valid */
    CHANGES_LOST = 1 << 7, /* the kernel's queue overflowed; it belongs to no watch */
};

struct file_change {
    int watch;
    unsigned kind;    /* one of the above, or 0 */
    const char *name; /* of the entry; "" if the change concerns none */
    bool is_folder;
};

typedef void file_change_callback(void *context, const struct file_change *change);

/* Returns a descriptor that is readable when there are changes, or -1 and errno. */
int file_watch_open(void);
/* Returns the watch's id, which is the same for every path to one folder; or a negative errno: -ENOTDIR for a
 * file, -ENOSPC at the system's limit of watches. */
int file_watch_add(int fd, const char *folder, unsigned kinds);
void file_watch_remove(int fd, int watch);
/* Reads one batch of changes, and calls `on_change` for each. Call it when `fd` is readable. */
void file_watch_read(int fd, file_change_callback *on_change, void *context);
