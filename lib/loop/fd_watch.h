/* A descriptor on libuv's default loop, whose owner may be freed as soon as it is closed. A zeroed watch is
 * closed. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct fd_watch {
    struct fd_watch_handle *poll;
    int fd;
};

/* `events` are libuv's. After an error on the descriptor, they are all set, and polling stops. */
typedef void fd_watch_callback(struct fd_watch *watch, int events);

/* Takes ownership of `fd`, and makes it non-blocking. If `fd` is -1, returns the negated errno, so that the
 * result of an open can be passed unchecked. */
int fd_watch_open(struct fd_watch *watch, int fd, int events, fd_watch_callback *on_ready);
void fd_watch_await(struct fd_watch *watch, int events);
void fd_watch_close(struct fd_watch *watch);

static inline bool fd_watch_is_open(const struct fd_watch *watch)
{
    return watch->poll;
}
