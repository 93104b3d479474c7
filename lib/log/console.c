#include "log/console.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <uv.h>

#include "base/containers.h"
#include "base/text.h"

enum {
    CHUNK_SIZE = 16 * 1024,
    MAX_QUEUED = 4 * 1024 * 1024,
    MAX_QUEUED_VITAL = 8 * MAX_QUEUED,
    MAX_WAIT_PER_FLUSH_MS = 50,
    CLOSING_TIMEOUT_MS = 2000,
};

struct chunk {
    int fd;
    struct text text;
    struct chunk *prev, *next;
};

struct console {
    struct chunk *filling;
    bool is_datagrams, is_dropping, has_thread;
    size_t last_queued; /* a copy of `queued` that needs no lock */
    uint64_t waited_ns; /* for the reader, since the last console_flush */
    uv_thread_t thread;

    uv_mutex_t lock;
    uv_cond_t changed;
    struct chunk *queue; /* the first chunk stays queued while it is written */
    size_t queued;
    size_t wakes_below; /* the loop is woken once, when less than this is queued */
    bool is_closing;
};

static uv_async_t wake_up;

/* A console whose thread is stuck in a write. It cannot be freed, and stays reachable here. */
static struct console *abandoned;

static void write_chunk(const struct chunk *chunk)
{
    for (size_t done = 0; done < chunk->text.length;) {
        ssize_t length = write(chunk->fd, chunk->text.bytes + done, chunk->text.length - done);
        if (length >= 0)
            done += (size_t)length;
        else if (errno == EAGAIN) /* whoever shares the descriptor has made it non-blocking */
            poll(&(struct pollfd){.fd = chunk->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

/* With the lock held. */
static void write_first(struct console *console)
{
    struct chunk *chunk = console->queue;
    uv_mutex_unlock(&console->lock);
    write_chunk(chunk);
    uv_mutex_lock(&console->lock);
    DL_DELETE(console->queue, chunk);
    console->queued -= chunk->text.length;
    text_release(&chunk->text);
    free(chunk);
    if (console->queued < console->wakes_below) {
        console->wakes_below = 0;
        uv_async_send(&wake_up);
    }
    uv_cond_broadcast(&console->changed);
}

static void write_queue(void *argument)
{
    struct console *console = argument;
    uv_mutex_lock(&console->lock);
    while (console->queue || !console->is_closing) {
        if (console->queue)
            write_first(console);
        else
            uv_cond_wait(&console->changed, &console->lock);
    }
    uv_mutex_unlock(&console->lock);
}

struct console *console_open(bool is_datagrams)
{
    if (!wake_up.loop && uv_async_init(uv_default_loop(), &wake_up, NULL) == 0)
        uv_unref((uv_handle_t *)&wake_up);
    struct console *console = xcalloc(1, sizeof *console);
    console->is_datagrams = is_datagrams;
    uv_mutex_init(&console->lock);
    uv_cond_init(&console->changed);
    console->has_thread = uv_thread_create(&console->thread, write_queue, console) == 0;
    return console;
}

/* With the lock held. False if the reader has stopped reading. */
static bool wait_until_written(struct console *console)
{
    while (console->queued) {
        if (uv_cond_timedwait(&console->changed, &console->lock, CLOSING_TIMEOUT_MS * UINT64_C(1000000)) < 0)
            return false;
    }
    return true;
}

/* With the lock held. */
static bool wait_for_room(struct console *console)
{
    const uint64_t timeout_ns = MAX_WAIT_PER_FLUSH_MS * UINT64_C(1000000);
    while (console->queued > MAX_QUEUED && console->waited_ns < timeout_ns) {
        uint64_t began = uv_hrtime();
        uv_cond_timedwait(&console->changed, &console->lock, timeout_ns - console->waited_ns);
        console->waited_ns += uv_hrtime() - began;
    }
    return console->queued <= MAX_QUEUED;
}

static void enqueue_chunk(struct console *console)
{
    if (!console->filling && !console->is_dropping)
        return;
    uv_mutex_lock(&console->lock);
    if (console->filling) {
        DL_APPEND(console->queue, console->filling);
        console->queued += console->filling->text.length;
        console->filling = NULL;
        uv_cond_broadcast(&console->changed);
        if (!console->has_thread) /* none could be started, as at the limit of processes */
            write_first(console);
    }
    console->is_dropping = console->is_dropping ? console->queued > MAX_QUEUED / 2 : !wait_for_room(console);
    if (console->is_dropping)
        console->wakes_below = MAX_QUEUED / 2;
    console->last_queued = console->queued;
    uv_mutex_unlock(&console->lock);
}

void console_flush(struct console *console)
{
    enqueue_chunk(console);
    console->waited_ns = 0;
}

bool console_is_behind(const struct console *console)
{
    return console->is_dropping;
}

bool console_is_busy(struct console *console)
{
    console_flush(console);
    uv_mutex_lock(&console->lock);
    bool is_busy = console->queued;
    console->wakes_below = is_busy;
    uv_mutex_unlock(&console->lock);
    return is_busy;
}

bool console_drain(struct console *console, int timeout_ms)
{
    console_flush(console);
    uint64_t deadline = uv_hrtime() + (uint64_t)timeout_ms * 1000000;
    uv_mutex_lock(&console->lock);
    for (uint64_t now; console->queued && (now = uv_hrtime()) < deadline;)
        uv_cond_timedwait(&console->changed, &console->lock, deadline - now);
    bool is_written = !console->queued;
    uv_mutex_unlock(&console->lock);
    return is_written;
}

bool console_add(struct console *console, int fd, const char *text, size_t length, bool is_vital)
{
    const struct chunk *filling = console->filling;
    if (filling && (console->is_datagrams || filling->fd != fd || filling->text.length >= CHUNK_SIZE))
        enqueue_chunk(console);
    if (console->is_dropping && (!is_vital || console->last_queued > MAX_QUEUED_VITAL))
        return false;
    if (!console->filling) {
        console->filling = xcalloc(1, sizeof *console->filling);
        console->filling->fd = fd;
    }
    text_add(&console->filling->text, text, length);
    return true;
}

void console_close(struct console *console)
{
    console_flush(console);
    uv_mutex_lock(&console->lock);
    console->is_closing = true;
    uv_cond_broadcast(&console->changed);
    bool is_written = wait_until_written(console);
    uv_mutex_unlock(&console->lock);
    if (!is_written) {
        abandoned = console;
        return;
    }
    if (console->has_thread)
        uv_thread_join(&console->thread);
    uv_cond_destroy(&console->changed);
    uv_mutex_destroy(&console->lock);
    free(console);
}
