/* Turns what a service writes into the lines of its log. The start of a line goes to the file without waiting
 * for its end, so that it is not lost if the supervisor is killed. */
#pragma once

#include "base/text.h"
#include "log/file.h"

enum { LOG_LONGEST_LINE = 64 * 1024 };

struct log_writer {
    struct log_file file;
    size_t line_length; /* of the unfinished line */
    struct text held;   /* that line, held back while it may not fit before the next rotation */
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
void log_writer_end_line(struct log_writer *writer);
void log_writer_close(struct log_writer *writer);
