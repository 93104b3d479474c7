#include "log/writer.h"

#include <string.h>

#include "log/stamp.h"

enum { PREFIX_LENGTH = LOG_TIME_LENGTH + 1, LONGEST_RECORD = PREFIX_LENGTH + LOG_LONGEST_LINE + 1 };

/* What is on its way to the file. */
struct batch {
    struct log_file *file;
    size_t length;
    char bytes[3 * LONGEST_RECORD];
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
    if (!piece.ends_line && (writer->held.length || size + LONGEST_RECORD > limit)) {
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
    static struct batch batch; /* not on the stack, where it would push all else onto fresh pages */
    if (!log_file_open(&writer->file))
        return;
    batch.file = &writer->file;
    struct stamp prefix = stamp_now();
    prefix.text[LOG_TIME_LENGTH] = ' ';

    /* The file may have been emptied, or have lost a write or its last writer. */
    bool goes_on = writer->line_length > writer->held.length;
    if (writer->file.ends_in_mid_line && !goes_on)
        put(&batch, "\n", 1);
    else if (!writer->file.ends_in_mid_line && goes_on)
        writer->line_length = 0;

    while (length) {
        if (batch.length + LONGEST_RECORD > sizeof batch.bytes)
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
    writer->line_length = 1; /* taken back by the next write, if the file says otherwise */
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
