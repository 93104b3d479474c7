/* A log, or the events: read whole, from its last lines and from a time, and made fit for a terminal. */
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"
#include "log/printable.h"
#include "log/reader.h"

static void check_printable(const struct log_line *line)
{
    AUTO_TEXT struct text shown = {0};
    printable_add(&shown, line->text, line->length, false);
    printable_add_output(&shown, line->text, line->length, false);
    for (size_t i = 0; i < shown.length; i++)
        REQUIRE((unsigned char)shown.bytes[i] >= ' ' || shown.bytes[i] == '\t');
}

static size_t count_lines(const char *path, struct log_query query)
{
    struct log_reader *reader = log_reader_query(path, &query);
    size_t count = 0;
    for (struct log_line line; log_reader_next(reader, &line) > 0; count++) {
        REQUIRE(!line.is_gap && !line.text[line.length] && !memchr(line.text, '\n', line.length));
        REQUIRE(!*line.time || strlen(line.time) == LOG_TIME_LENGTH);
        check_printable(&line);
    }
    log_reader_close(reader);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("log", 0);
    REQUIRE(write(fd, data, size) == (ssize_t)size);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    size_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += data[i] == '\n';

    REQUIRE(count_lines(path, (struct log_query){.last = LOG_EVERY_LINE}) == lines);
    REQUIRE(count_lines(path, (struct log_query){.last = 2}) == MIN(lines, 2));
    struct log_query since = {.last = LOG_EVERY_LINE, .since = "2026-01-15T09:30:01.000Z"};
    REQUIRE(count_lines(path, since) <= lines);
    return 0;
}
