/* Turns what a service writes into the lines of its log. The start of a line goes to the file without waiting
 * for its end, so that it is not lost if the supervisor is killed. But while two processes write to one log,
 * each holds a line back until it is whole. Output that could not be written leaves a line that says so. */
#pragma once

#include "base/text.h"
#include "log/file.h"

enum { LOG_LONGEST_LINE = 64 * 1024 };

/* What the writers of one service share. */
struct log {
    struct log_file file;
    struct log_writer *unfinished; /* whose line the file ends in; or NULL */
    int active_writers;
    int lost_error; /* why output has been lost since `lost_at`; or 0 */
    millis lost_at;
};

struct log_writer {
    struct log *log;  /* or NULL, and nothing is written */
    struct text held; /* the unfinished line, while it is held back */
    uint32_t written; /* its length, once it is in the file instead */
    bool is_active;
    bool skips_line; /* because its start was lost */
};

struct line_piece {
    const char *text;
    size_t length;
    bool ends_line;
};

/* Takes the next piece from the front of some bytes. `so_far` is the length of the line that it continues. */
struct line_piece line_piece_take(const char **bytes, size_t *length, size_t so_far);

/* For an adopted service, whose next bytes continue the last line of its log. */
void log_writer_resume(struct log_writer *writer);
void log_writer_add(struct log_writer *writer, const char *bytes, size_t length);
/* Writes what is held back, without ending its line. */
void log_writer_flush(struct log_writer *writer);
/* Its process has gone. */
void log_writer_end_line(struct log_writer *writer);
void log_writer_close(struct log_writer *writer);
