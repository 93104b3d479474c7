/* A file of lines that is rotated by renaming. It is opened when it is first written to, and closed again
 * when too many are open. What cannot be written is dropped: a full disk must not stop a service. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/quantity.h"

/* The folder and open descriptors that a set of log files share. */
struct log_dir {
    const char *folder;
    void (*on_trouble)(struct log_dir *dir, const char *path, int error);

    struct log_file *open_files;
    int open_count;
};

struct log_file {
    struct log_dir *dir;
    const char *name, *extension;
    uint64_t max_size;
    millis max_age; /* of its first line, before it is rotated; 0 for any */
    int keep;

    int fd;
    uint64_t size;
    bool ends_in_mid_line;
    millis begun_at; /* the time of its first line, once that has been needed */
    millis checked_at;
    struct log_file *prev, *next; /* set while it is open */
};

/* Opens the file if necessary, and updates `size` and `ends_in_mid_line`. 0, or a negative errno. */
int log_file_open(struct log_file *file);
/* 0, or a negative errno; the file then ends with its last whole line. */
int log_file_write(struct log_file *file, const char *bytes, size_t length);
/* True if writing `length` more bytes would exceed the size limit. An empty file is never full. */
bool log_file_is_full(const struct log_file *file, size_t length);
/* True if its first line is past `max_age`. */
bool log_file_is_old(struct log_file *file);
void log_file_rotate(struct log_file *file);
void log_file_close(struct log_file *file);

/* The length of the service's name in that of a log file (3 for api.log.2), or 0 for any other file. */
size_t log_file_owner_length(const char *file_name);
