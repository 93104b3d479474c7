/* What `logs` and `events` share: their flags, and sleeping until a folder's files change. */
#pragma once

#include <stddef.h>

#include "base/pattern.h"
#include "command.h"
#include "log/reader.h"

/* clang-format off */
#define FOLLOW_FLAGS \
    {.name = "follow", .letter = 'f', .help = "Go on printing new lines, until interrupted"}, \
    {.name = "lines", .letter = 'n', .value = "N", .help = "Start N lines before the end of each log"}, \
    {.name = "since", .value = "TIME", .help = "Start at this time, or this long ago: 09:30, 2026-01-15, 10m"}, \
    {.name = "until", .value = "TIME", .help = "End at this time, or this long ago"}, \
    {.name = "grep", .value = "PATTERN", .help = "Print only what matches this POSIX extended expression"}, \
    {.name = "raw", .help = "Leave out the time stamp and the prefix"}
/* clang-format on */

struct follower {
    struct log_query query;
    struct stamp since, until; /* "" if not given */
    millis ends_at;            /* `until`, or FOREVER */
    struct pattern *pattern;   /* or NULL */
    bool raw, json, colour, terminal;
    const char *folder;
    bool watches_events; /* in the folder above, too */
    int changes_fd, folder_watch;
};

#define AUTO_FOLLOWER AUTO(follower_release)
#define FOLLOWER_EMPTY ((struct follower){.changes_fd = -1})

/* These two return an exit code. The folder is borrowed; it need not exist, and may be removed and come back.
 */
int follower_read_flags(struct follower *follower, const struct cli_args *cli);
int follower_watch(struct follower *follower, const char *folder);
void follower_release(struct follower *follower);

enum verdict_on_time { TIME_TOO_EARLY, TIME_WANTED, TIME_TOO_LATE };
enum verdict_on_time follower_judge_time(const struct follower *follower, const struct log_line *line);
/* Whether --grep lets the text through. A NUL must follow it. */
bool follower_matches(const struct follower *follower, const char *text, size_t length);
/* For a log: lets through at least the lines that match. */
struct log_filter follower_filter(const struct follower *follower);

/* Flushes the output, waits up to `timeout` for a change, and calls `changed` with each changed file, or with
 * NULL if any may have changed. False if there is no reason to go on: nothing is left to print (`timeout` is
 * not 0) and nothing to follow, or nobody reads the output. */
bool follower_wait(struct follower *follower, millis timeout,
                   void (*changed)(void *context, const char *file), void *context);

/* Prints a line as it is, except that on a terminal its control characters are made visible. */
void follower_print_text(const struct follower *follower, const char *bytes, size_t length);
/* Reports a gap on standard error, at its place among the lines. */
void follower_print_gap(const char *name, const struct log_line *gap);
