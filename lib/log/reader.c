#include "log/reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"

enum {
    READ_STEP = 16384,
    MAX_LINE_LENGTH = 1 << 20,   /* coppice writes none so long; past it, a line is split */
    MAX_MISSING_GENERATIONS = 2, /* a rotation in progress leaves holes in the numbering */
    MAX_ATTEMPTS = 100,
};

struct generation {
    int number;
    struct stat info;
};

struct log_reader {
    char *path;
    int fd;                  /* while it is open, its inode's number cannot pass to another file */
    struct stat predecessor; /* the next older file, when this one was opened */
    off_t offset;
    uint64_t remaining; /* bytes that may still be read */
    char head[64];      /* how the file began, which changes if it is truncated and grows back */
    size_t head_length;
    struct text buffer;
    size_t consumed;
    char last_time[LOG_TIME_LENGTH + 1];
    const char *gap_cause; /* of a gap that comes after what is in the buffer */
    struct text gap_text;
};

static char *generation_path(const char *path, int number)
{
    return number ? xasprintf("%s.%d", path, number) : xstrdup(path);
}

/* Newest first, as a growing array. */
static struct generation *list_generations(const char *path)
{
    struct generation *found = NULL;
    for (int number = 0, hole = 0; hole <= MAX_MISSING_GENERATIONS; number++) {
        AUTO_FREE char *name = generation_path(path, number);
        struct generation generation = {.number = number};
        hole = stat(name, &generation.info) == 0 ? 0 : hole + 1;
        if (!hole)
            arrput(found, generation);
    }
    return found;
}

static bool same_listing(struct generation *one, struct generation *other)
{
    if (arrlen(one) != arrlen(other))
        return false;
    EACH (item, one)
        if (item.number != other[item_index].number || item.info.st_ino != other[item_index].info.st_ino)
            return false;
    return true;
}

/* The open file's index in the listing; if it is gone, the index where it would be. */
static ptrdiff_t find_position(const struct log_reader *reader, struct generation *listing, bool *is_gone)
{
    struct stat own;
    *is_gone = false;
    if (reader->fd < 0 || fstat(reader->fd, &own) < 0)
        return arrlen(listing);
    EACH (item, listing)
        if (item.info.st_ino == own.st_ino)
            return item_index;

    /* Rotation drops the oldest first. So if an older file is still there, ours was removed by hand. */
    *is_gone = true;
    const struct stat *older = &reader->predecessor;
    EACH (item, listing)
        if (item.info.st_ino == older->st_ino && item.info.st_mtim.tv_sec == older->st_mtim.tv_sec &&
            item.info.st_mtim.tv_nsec == older->st_mtim.tv_nsec)
            return item_index;
    return arrlen(listing);
}

enum direction { NEWEST, OLDER, NEWER };

/* Moves to the start of another file. Returns 1, or 0 if there is none, or a negative errno. */
static int change_file(struct log_reader *reader, enum direction direction)
{
    for (int attempt = 1;; attempt++) {
        AUTO_ARRAY struct generation *listing = list_generations(reader->path);
        bool is_gone;
        ptrdiff_t position = find_position(reader, listing, &is_gone);
        ptrdiff_t chosen = direction == NEWEST ? 0 : direction == NEWER ? position - 1 : position + !is_gone;
        bool exists = chosen >= 0 && chosen < arrlen(listing);
        AUTO_FREE char *name = generation_path(reader->path, exists ? listing[chosen].number : 0);
        int fd = exists ? open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
        int error = exists && fd < 0 && errno != ENOENT ? -errno : 0;

        /* The choice holds only if no file was renamed meanwhile. */
        AUTO_ARRAY struct generation *again = list_generations(reader->path);
        if (!same_listing(listing, again) && attempt < MAX_ATTEMPTS) {
            close_descriptor(&fd);
            continue;
        }
        if (fd < 0)
            return error;

        if (direction == NEWER && (is_gone || attempt == MAX_ATTEMPTS))
            reader->gap_cause = "the log was rotated faster than it was read, or removed";
        close_descriptor(&reader->fd);
        reader->fd = fd;
        reader->predecessor = chosen + 1 < arrlen(listing) ? listing[chosen + 1].info : (struct stat){0};
        reader->offset = 0;
        reader->head_length = 0;
        return 1;
    }
}

/* Where the last `*wanted` whole lines of the file begin. If it has fewer, returns 0 and subtracts their
 * number from `*wanted`. */
static off_t find_last_lines(int fd, off_t size, size_t *wanted, bool *found)
{
    char block[READ_STEP];
    for (off_t end = size, start; end > 0; end = start) {
        start = MAX(end - READ_STEP, 0);
        ssize_t count = pread(fd, block, (size_t)(end - start), start);
        for (const char *at; count > 0 && (at = memrchr(block, '\n', (size_t)count)); --*wanted) {
            count = at - block;
            if ((*found = *wanted == 0))
                return start + count + 1;
        }
    }
    *found = *wanted == 0;
    return 0;
}

struct log_reader *log_reader_open(const char *path, size_t last, enum log_extent extent)
{
    struct log_reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct log_reader){.path = xstrdup(path), .fd = -1};
    bool found = false;
    int changed = change_file(reader, NEWEST);
    for (struct stat info; changed > 0 && fstat(reader->fd, &info) == 0;) {
        if (last != LOG_EVERY_LINE)
            reader->offset = find_last_lines(reader->fd, info.st_size, &last, &found);
        reader->remaining += (uint64_t)(info.st_size - reader->offset);
        changed = found ? 0 : change_file(reader, OLDER);
    }
    /* If no file could be opened, the first read tries again, and reports why. */
    if (extent == LOG_FOLLOW || (changed < 0 && reader->fd < 0))
        reader->remaining = UINT64_MAX;
    ssize_t count = pread(reader->fd, reader->head, sizeof reader->head, 0);
    reader->head_length = (size_t)MAX(count, 0);
    return reader;
}

void log_reader_close(struct log_reader *reader)
{
    if (!reader)
        return;
    close_descriptor(&reader->fd);
    text_release(&reader->buffer);
    text_release(&reader->gap_text);
    free(reader->path);
    free(reader);
}

/* If the file has been cut short, moves back to where the unread lines begin. */
static bool detect_truncation(struct log_reader *reader, off_t size)
{
    char head[sizeof reader->head];
    ssize_t count = pread(reader->fd, head, sizeof head, 0);
    if (count < 0)
        return false;
    bool same_head = (size_t)count >= reader->head_length && !memcmp(head, reader->head, reader->head_length);
    memcpy(reader->head, head, reader->head_length = (size_t)count);
    if (same_head && size >= reader->offset)
        return false;
    reader->offset = same_head ? size : 0;
    reader->gap_cause = "the log was truncated";
    return true;
}

/* Returns 1 if there is something new to look at, 0 if not, or a negative errno. */
static int read_more(struct log_reader *reader)
{
    if (!reader->remaining)
        return 0;
    if (reader->fd < 0)
        return change_file(reader, NEWER);

    /* Checked before the read: if the file was already rotated, an empty read means that it is complete. */
    struct stat own, current;
    bool is_there = stat(reader->path, &current) == 0;
    if (fstat(reader->fd, &own) < 0)
        return -errno;
    if (detect_truncation(reader, own.st_size))
        return 1;

    struct text *buffer = &reader->buffer;
    size_t step = MIN(MIN(READ_STEP, reader->remaining), (uint64_t)(own.st_size - reader->offset));
    ssize_t count = step ? pread(reader->fd, text_reserve(buffer, step), step, reader->offset) : 0;
    if (count < 0)
        return -errno;
    text_resize(buffer, buffer->length + (size_t)count);
    reader->offset += count;
    reader->remaining -= (uint64_t)count;
    if (count > 0 || (is_there && current.st_ino == own.st_ino))
        return count > 0;

    int changed = change_file(reader, NEWER);
    if (changed > 0 && buffer->length)
        text_add(buffer, "\n", 1); /* its writer was killed in the middle of a line */
    return changed;
}

static bool begins_with_time(const char *bytes, size_t length)
{
    static const char shape[] = "0000-00-00T00:00:00.000Z ";
    for (size_t i = 0; shape[i]; i++)
        if (i == length || (shape[i] == '0' ? !isdigit((unsigned char)bytes[i]) : bytes[i] != shape[i]))
            return false;
    return true;
}

static bool take_line(struct log_reader *reader, struct log_line *out)
{
    size_t left = reader->buffer.length - reader->consumed;
    if (!left)
        return false;
    char *start = reader->buffer.bytes + reader->consumed, *end = memchr(start, '\n', left);
    if (!end && left < MAX_LINE_LENGTH && !reader->gap_cause)
        return false;
    size_t length = end ? (size_t)(end - start) : left;
    reader->consumed += length + (end != NULL);
    start[length] = '\0';

    *out = (struct log_line){.time = "", .text = start, .length = length};
    if (begins_with_time(start, length)) {
        out->time = memcpy(reader->last_time, start, LOG_TIME_LENGTH);
        out->text += LOG_TIME_LENGTH + 1;
        out->length -= LOG_TIME_LENGTH + 1;
    }
    return true;
}

static void take_gap(struct log_reader *reader, struct log_line *out)
{
    struct text *text = &reader->gap_text;
    char next[LOG_TIME_LENGTH + 1];
    ssize_t count = pread(reader->fd, next, sizeof next, reader->offset);
    text_resize(text, 0);
    text_add_string(text, "lines may be missing");
    if (*reader->last_time)
        text_printf(text, " from %s", reader->last_time);
    if (count > 0 && begins_with_time(next, (size_t)count))
        text_printf(text, " until %.*s", LOG_TIME_LENGTH, next);
    text_printf(text, ": %s", reader->gap_cause);
    reader->gap_cause = NULL;
    *out = (struct log_line){reader->last_time, text->bytes, text->length, .is_gap = true};
}

int log_reader_next(struct log_reader *reader, struct log_line *out)
{
    while (!take_line(reader, out)) {
        if (reader->gap_cause) {
            take_gap(reader, out);
            break;
        }
        text_drop_front(&reader->buffer, reader->consumed);
        reader->consumed = 0;
        int result = read_more(reader);
        if (result <= 0) {
            if (!reader->buffer.length)
                text_release(&reader->buffer); /* thousands of idle logs then cost next to nothing */
            return result;
        }
    }
    return 1;
}
