#include "loop/fd_watch.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

struct fd_watch_handle {
    uv_poll_t handle;
    fd_watch_callback *on_ready;
    int events;
};

static void on_poll(uv_poll_t *handle, int status, int events)
{
    struct fd_watch *watch = handle->data;
    if (status < 0) {
        watch->poll->events = 0;
        events = UV_READABLE | UV_WRITABLE | UV_DISCONNECT;
    }
    watch->poll->on_ready(watch, events);
}

int fd_watch_open(struct fd_watch *watch, int fd, int events, fd_watch_callback *on_ready)
{
    if (fd < 0)
        return -errno;
    struct fd_watch_handle *poll = xcalloc(1, sizeof *poll);
    int error = uv_poll_init(uv_default_loop(), &poll->handle, fd);
    if (error) {
        free(poll);
        close_descriptor(&fd);
        return error;
    }
    poll->handle.data = watch;
    poll->on_ready = on_ready;
    *watch = (struct fd_watch){.poll = poll, .fd = fd};
    fd_watch_await(watch, events);
    return 0;
}

void fd_watch_await(struct fd_watch *watch, int events)
{
    if (watch->poll->events != events)
        uv_poll_start(&watch->poll->handle, events, on_poll);
    watch->poll->events = events;
}

static void free_poll(uv_handle_t *handle)
{
    free(handle);
}

void fd_watch_close(struct fd_watch *watch)
{
    if (!watch->poll)
        return;
    uv_close((uv_handle_t *)&watch->poll->handle, free_poll);
    close_descriptor(&watch->fd);
    watch->poll = NULL;
}
