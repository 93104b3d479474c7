/* Reports changes to the entries of folders, through inotify. A watch does not cover subfolders. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum file_change_kind {
    FILE_APPEARED = 1 << 0, /* created, or moved in */
    FILE_WRITTEN = 1 << 1,
    FILE_ATTRIBUTES_CHANGED = 1 << 2,
    FILE_DELETED = 1 << 3,
    FILE_MOVED_AWAY = 1 << 4,
    WATCHED_FOLDER_DELETED = 1 << 5,
    WATCHED_FOLDER_MOVED = 1 << 6,
    WATCHED_FOLDER_GONE = WATCHED_FOLDER_DELETED | WATCHED_FOLDER_MOVED,
    ANY_FILE_CHANGE = (1 << 7) - 1,

    /* These two are reported without being asked for. */
    WATCH_ENDED = 1 << 7,  /* its id is no longer valid */
    CHANGES_LOST = 1 << 8, /* the kernel's queue overflowed; it belongs to no watch */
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
/* The same for one file, whatever path it is written through. Its changes have no name. */
int file_watch_add_file(int fd, const char *file);
void file_watch_remove(int fd, int watch);
/* Reads one batch of changes, and calls `on_change` for each. False if there was none. */
bool file_watch_read(int fd, file_change_callback *on_change, void *context);

/* The time of day in nanoseconds. A file's times follow it, up to a tick of the kernel behind. */
int64_t file_clock(void);

struct file_facts {
    int64_t changed_at; /* its contents, attributes or name */
    bool is_folder, is_mount;
};

/* Does not follow a symbolic link. False if there is no such file. */
bool file_examine(int folder_fd, const char *path, struct file_facts *out);
