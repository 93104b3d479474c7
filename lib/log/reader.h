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
    const char *time; /* "" if the line has no time stamp, at its start or as an event's */
    const char *text; /* any bytes, followed by a NUL in place of the newline */
    size_t length;
    bool is_gap; /* not a line of the file: `text` is a message about missing lines */
};

enum log_extent {
    LOG_UNTIL_NOW, /* ends with what had been written when it was opened */
    LOG_FOLLOW,    /* continues through rotation, truncation, removal and late creation */
};

/* Spares the cost of taking lines one by one. It is shown some whole lines, with their time stamps and
 * followed by a NUL; they are skipped if it returns false. Other lines are returned without being shown to
 * it. */
struct log_filter {
    bool (*may_want)(const void *context, const char *lines, size_t length);
    const void *context;
};

/* Reading starts where both `last` and `since` allow. */
struct log_query {
    size_t last;
    const char *since;  /* a time stamp, which is found by bisection; or NULL */
    const char *before; /* a time stamp, from which `last` counts back instead of from the end; or NULL */
    enum log_extent extent;
    size_t read_size;        /* 0 for a small one */
    bool shows_unfinished;   /* a line that has had no end for LOG_PAUSE_MS; its rest then comes as a line */
    bool spares_descriptors; /* when few are left, the file is closed between reads */
    struct log_filter filter;
};

struct log_reader;

struct log_reader *log_reader_query(const char *path, const struct log_query *query);

/* Starts `last` lines before the end. The file need not exist. */
struct log_reader *log_reader_open(const char *path, size_t last, enum log_extent extent);
void log_reader_close(struct log_reader *reader);

/* Returns 1 with a line, 0 if there is none for now, or a negative errno. */
int log_reader_next(struct log_reader *reader, struct log_line *out);
/* True if an unfinished line will be returned after LOG_PAUSE_MS, even if the file does not change. */
bool log_reader_awaits_pause(const struct log_reader *reader);
