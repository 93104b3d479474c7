/* What `logs` and `events` share: their flags, and sleeping until a folder's files change. */
#pragma once

#include <stddef.h>

#include "command.h"
#include "log/reader.h"

extern const struct flag follow_flags[];

struct follower {
    size_t last; /* -n */
    enum log_extent extent;
    bool raw, json, colour, terminal;
    const char *folder;
    int changes_fd, folder_watch;
};

#define AUTO_FOLLOWER AUTO(follower_release)
#define FOLLOWER_EMPTY ((struct follower){.changes_fd = -1})

/* These two return an exit code. The folder is borrowed; it need not exist, and may be removed and come back.
 */
int follower_read_flags(struct follower *follower, const struct cli_args *cli);
int follower_watch(struct follower *follower, const char *folder);
void follower_release(struct follower *follower);

/* Flushes the output, waits for a change if `sleep`, and calls `changed` with each changed file, or with NULL
 * if any may have changed. False if there is no reason to go on: without --follow, or once nobody reads the
 * output. */
bool follower_wait(struct follower *follower, bool sleep, void (*changed)(void *context, const char *file),
                   void *context);

/* Prints a line as it is, except that on a terminal its control characters are made visible. */
void follower_print_text(const struct follower *follower, const char *bytes, size_t length);
/* Reports a gap on standard error, at its place among the lines. */
void follower_print_gap(const char *name, const struct log_line *gap);
