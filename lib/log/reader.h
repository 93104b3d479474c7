/* Reads a file of lines that is rotated by renaming (PATH, then PATH.1, PATH.2… from newer to older): a
 * service's log, or the events. It never waits, needs nothing from the writer, and holds one descriptor and
 * one line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "log/stamp.h"

#define LOG_EVERY_LINE SIZE_MAX

/* Valid until the next call on its reader. */
struct log_line {
    const char *time; /* "" if the line does not begin with a time stamp */
    const char *text; /* any bytes, followed by a NUL in place of the newline */
    size_t length;
    bool is_gap; /* not a line of the file: `text` is a message about missing lines */
};

enum log_extent {
    LOG_UNTIL_NOW, /* ends with what had been written when it was opened */
    LOG_FOLLOW,    /* continues through rotation, truncation, removal and late creation */
};

struct log_reader;

/* Starts `last` lines before the end. The file need not exist. */
struct log_reader *log_reader_open(const char *path, size_t last, enum log_extent extent);
void log_reader_close(struct log_reader *reader);

/* Returns 1 with a line, 0 if there is none for now, or a negative errno. */
int log_reader_next(struct log_reader *reader, struct log_line *out);
