#include "log/writer.h"

#include <string.h>

#include "log/stamp.h"

enum { PREFIX_LENGTH = LOG_TIME_LENGTH + 1, MAX_RECORD_LENGTH = PREFIX_LENGTH + LOG_LONGEST_LINE + 1 };

/* Bytes collected for one write. */
struct batch {
    struct log_file *file;
    size_t length;
    char bytes[3 * MAX_RECORD_LENGTH];
};

static void flush(struct batch *batch)
{
    log_file_write(batch->file, batch->bytes, batch->length);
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

/* False if the piece is held back. */
static bool begin_line(struct log_writer *writer, struct batch *batch, struct line_piece piece,
                       const char *prefix)
{
    struct log_file *file = &writer->file;
    uint64_t size = file->size + batch->length, limit = file->dir->max_size;
    if (!piece.ends_line && (writer->held.length || size + MAX_RECORD_LENGTH > limit)) {
        text_add(&writer->held, piece.text, piece.length);
        return false;
    }
    if (size && size + PREFIX_LENGTH + writer->held.length + piece.length + 1 > limit) {
        flush(batch);
        if (file->size)
            log_file_rotate(file);
    }
    put(batch, prefix, PREFIX_LENGTH);
    if (writer->held.length) {
        put(batch, writer->held.bytes, writer->held.length);
        text_release(&writer->held);
    }
    return true;
}

void log_writer_add(struct log_writer *writer, const char *bytes, size_t length)
{
    static struct batch batch; /* not on the stack, where it would make deeper calls touch new pages */
    if (!log_file_open(&writer->file))
        return;
    batch.file = &writer->file;
    struct stamp prefix = stamp_now();
    prefix.text[LOG_TIME_LENGTH] = ' ';

    /* The file may disagree about being in mid-line: it was truncated, a write failed, or a supervisor was
     * killed. */
    bool continues_line = writer->line_length > writer->held.length;
    if (writer->file.ends_in_mid_line && !continues_line)
        put(&batch, "\n", 1);
    else if (!writer->file.ends_in_mid_line && continues_line)
        writer->line_length = 0;

    while (length) {
        if (batch.length + MAX_RECORD_LENGTH > sizeof batch.bytes)
            flush(&batch);
        struct line_piece piece = line_piece_take(&bytes, &length, writer->line_length);
        if (writer->line_length > writer->held.length || begin_line(writer, &batch, piece, prefix.text))
            put(&batch, piece.text, piece.length);
        if (piece.ends_line)
            put(&batch, "\n", 1);
        writer->line_length = piece.ends_line ? 0 : writer->line_length + piece.length;
    }
    flush(&batch);
}

void log_writer_resume(struct log_writer *writer)
{
    writer->line_length = 1; /* the next write resets this if the file ends with a newline */
}

void log_writer_end_line(struct log_writer *writer)
{
    if (writer->held.length || (writer->line_length && writer->file.ends_in_mid_line))
        log_writer_add(writer, "\n", 1);
    writer->line_length = 0;
}

void log_writer_close(struct log_writer *writer)
{
    log_file_close(&writer->file);
    text_release(&writer->held);
}
