#include "log/writer.h"

#include <stdio.h>
#include <string.h>

#include "log/stamp.h"
#include "loop/clock.h"

enum { PREFIX_LENGTH = LOG_TIME_LENGTH + 1, MAX_RECORD_LENGTH = PREFIX_LENGTH + LOG_LONGEST_LINE + 1 };

/* Bytes collected for one write. */
struct batch {
    struct log *log;
    struct stamp prefix;
    int error; /* after one, nothing more is written */
    size_t length;
    char bytes[3 * MAX_RECORD_LENGTH];
};

static void flush(struct batch *batch)
{
    if (!batch->error && !(batch->error = log_file_write(&batch->log->file, batch->bytes, batch->length)) &&
        batch->length)
        batch->log->lost_error = 0; /* the mark was in this batch */
    batch->length = 0;
}

static void put(struct batch *batch, const char *bytes, size_t length)
{
    memcpy(batch->bytes + batch->length, bytes, length);
    batch->length += length;
}

struct line_piece line_piece_take(const char **bytes, size_t *length, size_t so_far)
{
    size_t room = LOG_LONGEST_LINE - so_far;
    const char *newline = memchr(*bytes, '\n', *length <= room ? *length : room + 1);
    struct line_piece piece = {.text = *bytes, .ends_line = newline || *length > room};
    piece.length = newline ? (size_t)(newline - *bytes) : piece.ends_line ? room : *length;
    size_t taken = piece.length + (newline ? 1 : 0);
    *bytes += taken;
    *length -= taken;
    return piece;
}

/* Writes the time stamp and what is held, in a new file if `more` bytes would not fit after them. */
static void begin_line(struct log_writer *writer, struct batch *batch, size_t more)
{
    struct log_file *file = &writer->log->file;
    uint64_t size = file->size + batch->length;
    if (size && size + PREFIX_LENGTH + writer->held.length + more + 1 > file->max_size) {
        flush(batch);
        if (file->size && !batch->error)
            log_file_rotate(file);
    }
    put(batch, batch->prefix.text, PREFIX_LENGTH);
    writer->log->unfinished = writer;
    writer->written = (uint32_t)writer->held.length;
    if (writer->held.length) {
        put(batch, writer->held.bytes, writer->held.length);
        text_release(&writer->held);
    }
}

static void mark_loss(struct batch *batch)
{
    char mark[160];
    snprintf(mark, sizeof mark, "[coppice: output since %s is missing: %.80s]\n",
             stamp_at(batch->log->lost_at).text, strerror(-batch->log->lost_error));
    put(batch, batch->prefix.text, PREFIX_LENGTH);
    put(batch, mark, strlen(mark));
}

static struct batch *begin_batch(struct log_writer *writer)
{
    static struct batch batch; /* not on the stack, where it would make deeper calls touch new pages */
    struct log *log = batch.log = writer->log;
    batch.error = log_file_open(&log->file);
    batch.prefix = stamp_now();
    batch.prefix.text[LOG_TIME_LENGTH] = ' ';

    /* The file may have been truncated, or end in a line of the other writer or of an earlier process. */
    if (!log->file.ends_in_mid_line || log->unfinished != writer) {
        log->unfinished = NULL;
        put(&batch, "\n", log->file.ends_in_mid_line);
        if (log_file_is_old(&log->file)) {
            flush(&batch);
            log_file_rotate(&log->file);
        }
    }
    if (log->lost_error)
        mark_loss(&batch);
    return &batch;
}

static void end_batch(struct log_writer *writer, struct batch *batch, bool is_in_mid_line)
{
    struct log *log = writer->log;
    flush(batch);
    if (!batch->error)
        return;
    if (!log->lost_error)
        log->lost_at = wall_clock_now();
    log->lost_error = batch->error;
    log->unfinished = NULL;
    writer->skips_line = is_in_mid_line;
    text_release(&writer->held);
}

static void set_active(struct log_writer *writer, bool is_active)
{
    writer->log->active_writers += is_active - writer->is_active;
    writer->is_active = is_active;
}

static bool must_hold(const struct log_writer *writer, const struct batch *batch)
{
    const struct log *log = writer->log;
    return writer->held.length || log->active_writers > 1 ||
           log->file.size + batch->length + MAX_RECORD_LENGTH > log->file.max_size;
}

void log_writer_add(struct log_writer *writer, const char *bytes, size_t length)
{
    struct log *log = writer->log;
    if (!log)
        return;
    set_active(writer, true);
    while (writer->skips_line && length)
        writer->skips_line = !line_piece_take(&bytes, &length, 0).ends_line;
    if (!length)
        return;

    bool is_in_mid_line = bytes[length - 1] != '\n';
    struct batch *batch = begin_batch(writer);
    while (length && !batch->error) {
        if (batch->length + MAX_RECORD_LENGTH > sizeof batch->bytes)
            flush(batch);
        bool continues = log->unfinished == writer;
        struct line_piece piece =
            line_piece_take(&bytes, &length, continues ? writer->written : writer->held.length);
        if (!continues && !piece.ends_line && must_hold(writer, batch)) {
            text_add(&writer->held, piece.text, piece.length);
            break;
        }
        if (!continues)
            begin_line(writer, batch, piece.length);
        put(batch, piece.text, piece.length);
        writer->written += (uint32_t)piece.length;
        if (piece.ends_line) {
            put(batch, "\n", 1);
            log->unfinished = NULL;
        }
    }
    end_batch(writer, batch, is_in_mid_line);
}

void log_writer_flush(struct log_writer *writer)
{
    if (!writer->held.length)
        return;
    struct batch *batch = begin_batch(writer);
    begin_line(writer, batch, 0);
    end_batch(writer, batch, true);
}

void log_writer_resume(struct log_writer *writer)
{
    if (!writer->log)
        return;
    set_active(writer, true);
    /* Of two, nobody knows which was the last to write. */
    writer->log->unfinished = writer->log->active_writers == 1 ? writer : NULL;
    writer->written = 0;
}

void log_writer_end_line(struct log_writer *writer)
{
    struct log *log = writer->log;
    if (!log)
        return;
    if (writer->held.length || (log->unfinished == writer && log->file.ends_in_mid_line))
        log_writer_add(writer, "\n", 1);
    else if (log->lost_error)
        end_batch(writer, begin_batch(writer), false);
    if (log->unfinished == writer)
        log->unfinished = NULL;
    writer->skips_line = false;
    set_active(writer, false);
}

void log_writer_close(struct log_writer *writer)
{
    if (!writer->log)
        return;
    log_writer_flush(writer);
    if (writer->log->unfinished == writer)
        writer->log->unfinished = NULL;
    set_active(writer, false);
    log_file_close(&writer->log->file);
    *writer = (struct log_writer){0};
}
