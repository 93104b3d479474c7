/* A file of lines that is rotated by renaming. It is opened when it is first written to, and closed again
 * when too many are open. What cannot be written is dropped: a full disk must not stop a service. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/quantity.h"

/* The folder, rotation settings and open descriptors that a set of log files share. */
struct log_dir {
    const char *folder;
    uint64_t max_size;
    int keep;
    void (*on_trouble)(struct log_dir *dir, const char *path, int error);

    struct log_file *open_files;
    int open_count;
};

struct log_file {
    struct log_dir *dir;
    const char *name, *extension;

    int fd;
    uint64_t size;
    bool ends_in_mid_line;
    millis checked_at;
    struct log_file *prev, *next; /* set while it is open */
};

/* Opens the file if necessary, and updates `size` and `ends_in_mid_line`. False if it cannot be opened. */
bool log_file_open(struct log_file *file);
void log_file_write(struct log_file *file, const char *bytes, size_t length);
/* True if writing `length` more bytes would exceed the size limit. An empty file is never full. */
bool log_file_is_full(const struct log_file *file, size_t length);
void log_file_rotate(struct log_file *file);
void log_file_close(struct log_file *file);
