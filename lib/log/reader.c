#include "log/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "loop/clock.h"
#include "loop/descriptors.h"

enum {
    READ_STEP = 16384,
    FILTER_STEP = 2048,
    MAX_LINE_LENGTH = 1 << 20,   /* coppice writes none so long; past it, a line is split */
    MAX_MISSING_GENERATIONS = 2, /* a rotation in progress leaves holes in the numbering */
    MAX_ATTEMPTS = 100,
    TIME_WITHIN = 128, /* bytes from the start of a line */
};

struct generation {
    int number;
    struct stat info;
};

struct log_reader {
    char *path;
    int fd;                  /* while it is open, its inode's number cannot pass to another file */
    ino_t closed_inode;      /* of the file, while it is closed to spare a descriptor; or 0 */
    struct stat predecessor; /* the next older file, when this one was opened */
    off_t offset;
    uint64_t remaining; /* bytes that may still be read */
    char head[64];      /* how the file began, which changes if it is truncated and grows back */
    size_t head_length;
    struct text buffer;
    size_t consumed;
    struct log_filter filter;
    size_t filtered; /* the lines before this place in the buffer have passed the filter */
    char last_time[LOG_TIME_LENGTH + 1];
    const char *gap_cause; /* of a gap that comes after what is in the buffer */
    struct text gap_text;
    size_t read_size;
    bool follows, shows_unfinished, spares_descriptors;
    bool is_in_mid_line;  /* the start of the line has been returned */
    millis unfinished_at; /* when what is left in the buffer was first seen; or 0 */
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

static bool is_time(const char *bytes)
{
    static const char shape[] = "0000-00-00T00:00:00.000Z";
    for (size_t i = 0; shape[i]; i++)
        if (shape[i] == '0' ? bytes[i] < '0' || bytes[i] > '9' : bytes[i] != shape[i])
            return false;
    return true;
}

/* The time stamp of a line of a log or of an event, or NULL. */
static const char *find_time(const char *line, size_t length)
{
    if (length > LOG_TIME_LENGTH && line[LOG_TIME_LENGTH] == ' ' && is_time(line))
        return line;
    static const char key[] = "\"time\":";
    const char *end = line + MIN(length, TIME_WITHIN);
    const char *at = length && *line == '{' ? memmem(line, (size_t)(end - line), key, strlen(key)) : NULL;
    at = at ? memchr(at + strlen(key), '"', (size_t)(end - at) - strlen(key)) : NULL;
    return at && end - at > LOG_TIME_LENGTH && is_time(at + 1) ? at + 1 : NULL;
}

/* Where the first line with a time stamp begins, at or after `from`; `limit` if none begins before that. */
static off_t find_stamped_line(int fd, off_t from, off_t limit, struct stamp *stamp)
{
    char block[4096];
    bool is_line_start = !from;
    for (off_t at = MAX(from - 1, 0); at < limit;) {
        ssize_t count = pread(fd, block, sizeof block, at);
        if (count <= 0)
            break;
        const char *newline = memchr(block, '\n', (size_t)count);
        const char *time =
            is_line_start ? find_time(block, (size_t)(newline ? newline - block : count)) : NULL;
        if (time) {
            memcpy(stamp->text, time, LOG_TIME_LENGTH);
            return at;
        }
        at += newline ? newline - block + 1 : count;
        is_line_start = newline;
    }
    return limit;
}

/* Where the first line that is not earlier than `since` begins. */
static off_t find_since(int fd, off_t size, const char *since, bool *found)
{
    struct stamp stamp = {0};
    off_t low = 0, high = size, answer = size;
    /* The first line is tried first, which settles it for a file that is wanted whole. */
    for (off_t middle = 0; low < high; middle = low + (high - low) / 2) {
        off_t line = find_stamped_line(fd, middle, high, &stamp);
        if (line < high && strcmp(stamp.text, since) < 0) {
            low = line + 1;
            *found = true;
        } else {
            answer = line < high ? line : answer;
            high = middle;
        }
    }
    return answer;
}

static void spare_descriptor(struct log_reader *reader)
{
    struct stat own;
    if (reader->spares_descriptors && reader->fd >= 0 && descriptor_is_scarce(reader->fd) &&
        fstat(reader->fd, &own) == 0) {
        reader->closed_inode = own.st_ino;
        close_descriptor(&reader->fd);
    }
}

/* Finds the file under whatever name it has now. If its inode's number has passed to another, that looks like
 * truncation. */
static void reopen(struct log_reader *reader)
{
    AUTO_ARRAY struct generation *listing = list_generations(reader->path);
    /* One further, in case it has just been rotated. */
    int end = listing ? arrlast(listing).number + 2 : 0;
    for (int number = 0; number < end && reader->fd < 0; number++) {
        AUTO_FREE char *name = generation_path(reader->path, number);
        struct stat info;
        reader->fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (reader->fd >= 0 && (fstat(reader->fd, &info) < 0 || info.st_ino != reader->closed_inode))
            close_descriptor(&reader->fd);
    }
    if (reader->fd < 0)
        reader->gap_cause = "the log was rotated faster than it was read, or removed";
    reader->closed_inode = 0;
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
    return log_reader_query(path, &(struct log_query){.last = last, .extent = extent});
}

struct log_reader *log_reader_query(const char *path, const struct log_query *query)
{
    struct log_reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct log_reader){.path = xstrdup(path),
                                  .fd = -1,
                                  .filter = query->filter,
                                  .read_size = MAX(query->read_size, READ_STEP),
                                  .follows = query->extent == LOG_FOLLOW,
                                  .shows_unfinished =
                                      query->shows_unfinished && (query->last || query->extent == LOG_FOLLOW),
                                  .spares_descriptors = query->spares_descriptors};
    size_t last = query->last;
    bool found = false;
    int changed = change_file(reader, NEWEST);
    for (struct stat info; changed > 0 && fstat(reader->fd, &info) == 0;) {
        off_t end =
            query->before ? find_since(reader->fd, info.st_size, query->before, &(bool){0}) : info.st_size;
        if (last != LOG_EVERY_LINE)
            reader->offset = find_last_lines(reader->fd, end, &last, &found);
        off_t since = query->since ? find_since(reader->fd, info.st_size, query->since, &found) : 0;
        reader->offset = MAX(reader->offset, since);
        reader->remaining += (uint64_t)(info.st_size - reader->offset);
        changed = found ? 0 : change_file(reader, OLDER);
    }
    /* If no file could be opened, the first read tries again, and reports why. */
    if (reader->follows || (changed < 0 && reader->fd < 0))
        reader->remaining = UINT64_MAX;
    ssize_t count = pread(reader->fd, reader->head, sizeof reader->head, 0);
    reader->head_length = (size_t)MAX(count, 0);
    spare_descriptor(reader);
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
    if (reader->closed_inode)
        reopen(reader);
    if (reader->fd < 0)
        return reader->gap_cause ? 1 : change_file(reader, NEWER);

    /* Checked before the read: if the file was already rotated, an empty read means that it is complete. */
    struct stat own, current;
    bool is_there = stat(reader->path, &current) == 0;
    if (fstat(reader->fd, &own) < 0)
        return -errno;
    if (detect_truncation(reader, own.st_size))
        return 1;

    struct text *buffer = &reader->buffer;
    size_t step = MIN(MIN(reader->read_size, reader->remaining), (uint64_t)(own.st_size - reader->offset));
    ssize_t count = step ? pread(reader->fd, text_reserve(buffer, step), step, reader->offset) : 0;
    if (count < 0)
        return -errno;
    text_resize(buffer, buffer->length + (size_t)count);
    reader->offset += count;
    reader->remaining -= (uint64_t)count;
    if (count > 0 || (is_there && current.st_ino == own.st_ino))
        return count > 0;

    int changed = change_file(reader, NEWER);
    if (changed > 0 && (buffer->length || reader->is_in_mid_line))
        text_add(buffer, "\n", 1); /* its writer was killed in the middle of a line */
    return changed;
}

static void take(struct log_reader *reader, size_t length, bool has_newline, struct log_line *out)
{
    char *start = reader->buffer.bytes + reader->consumed;
    reader->consumed += length + has_newline;
    reader->unfinished_at = 0;
    start[length] = '\0';
    *out = (struct log_line){.time = reader->last_time, .text = start, .length = length};
    if (reader->is_in_mid_line)
        return;

    /* A busy service writes many lines in a millisecond. */
    bool is_same = length > LOG_TIME_LENGTH && start[LOG_TIME_LENGTH] == ' ' && *start &&
                   memcmp(start, reader->last_time, LOG_TIME_LENGTH) == 0;
    const char *time = is_same ? start : find_time(start, length);
    if (!time)
        out->time = "";
    else if (!is_same)
        memcpy(reader->last_time, time, LOG_TIME_LENGTH);
    if (time == start) {
        out->text += LOG_TIME_LENGTH + 1;
        out->length -= LOG_TIME_LENGTH + 1;
    }
}

/* The end of the buffer is never skipped, so that the caller sees how far the time has come. */
static void skip_unwanted(struct log_reader *reader)
{
    while (reader->consumed >= reader->filtered &&
           reader->buffer.length - reader->consumed > 2 * (size_t)FILTER_STEP) {
        char *start = reader->buffer.bytes + reader->consumed, *end = memrchr(start, '\n', FILTER_STEP);
        if (!end)
            return;
        *end = '\0';
        bool may_want = reader->filter.may_want(reader->filter.context, start, (size_t)(end - start));
        *end = '\n';
        reader->filtered = (size_t)(end + 1 - reader->buffer.bytes);
        if (!may_want)
            reader->consumed = reader->filtered;
    }
}

static bool take_line(struct log_reader *reader, struct log_line *out)
{
    if (reader->is_in_mid_line && text_string(&reader->buffer)[reader->consumed] == '\n') {
        reader->consumed++;
        reader->is_in_mid_line = false;
    }
    if (reader->filter.may_want && !reader->is_in_mid_line)
        skip_unwanted(reader);
    size_t left = reader->buffer.length - reader->consumed;
    if (!left)
        return false;
    char *start = reader->buffer.bytes + reader->consumed, *end = memchr(start, '\n', left);
    if (!end && left < MAX_LINE_LENGTH && !reader->gap_cause)
        return false;
    take(reader, end ? (size_t)(end - start) : left, end, out);
    reader->is_in_mid_line = false;
    return true;
}

/* A line that is fresh is probably being written right now. */
static bool take_unfinished(struct log_reader *reader, struct log_line *out)
{
    const struct text *rest = &reader->buffer;
    if (!reader->shows_unfinished || !rest->length)
        return false;
    millis now = monotonic_clock_now();
    if (!reader->unfinished_at)
        reader->unfinished_at = now;
    if (reader->follows ? now - reader->unfinished_at < LOG_PAUSE_MS
                        : strcmp(rest->bytes, stamp_at(wall_clock_now() - LOG_PAUSE_MS).text) > 0)
        return false;
    take(reader, rest->length, false, out);
    reader->is_in_mid_line = true;
    return true;
}

bool log_reader_awaits_pause(const struct log_reader *reader)
{
    return reader->follows && reader->unfinished_at;
}

static void take_gap(struct log_reader *reader, struct log_line *out)
{
    struct text *text = &reader->gap_text;
    char next[TIME_WITHIN];
    ssize_t count = pread(reader->fd, next, sizeof next, reader->offset);
    text_resize(text, 0);
    text_add_string(text, "lines may be missing");
    if (*reader->last_time)
        text_printf(text, " from %s", reader->last_time);
    const char *until = find_time(next, (size_t)MAX(count, 0));
    if (until)
        text_printf(text, " until %.*s", LOG_TIME_LENGTH, until);
    text_printf(text, ": %s", reader->gap_cause);
    reader->gap_cause = NULL;
    reader->is_in_mid_line = false;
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
        reader->consumed = reader->filtered = 0;
        int result = read_more(reader);
        spare_descriptor(reader);
        if (result == 0 && take_unfinished(reader, out))
            break;
        if (result <= 0) {
            if (!reader->buffer.length)
                text_release(&reader->buffer); /* thousands of idle logs then cost next to nothing */
            return result;
        }
    }
    return 1;
}
