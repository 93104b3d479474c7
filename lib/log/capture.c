#include "log/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "log/printable.h"
#include "log/stamp.h"
#include "loop/descriptors.h"
#include "loop/pipe.h"

enum {
    TAIL_SIZE = 2048,
    DEFAULT_PIPE_SIZE = 64 * 1024,
    LARGE_PIPE_SIZE = 1024 * 1024,
    MAX_LARGE_PIPES = 8,    /* they count against a quota that all programs of the user share */
    READ_SIZE = 128 * 1024, /* per iteration of the loop, so that a flood cannot starve other work */
};

static int large_pipes;
static struct capture **suspended;

static void keep_tail(struct text *tail, const char *bytes, size_t length)
{
    size_t fresh = length < TAIL_SIZE ? length : TAIL_SIZE;
    if (tail->length + fresh > TAIL_SIZE)
        text_drop_front(tail, tail->length + fresh - TAIL_SIZE);
    text_add(tail, bytes + length - fresh, fresh);
}

static void deliver_rest(struct capture *capture)
{
    size_t from = capture->delivered;
    capture->delivered = (uint32_t)capture->line.length;
    capture->on_line(capture, capture->line.bytes + from, capture->line.length - from);
}

static void deliver_lines(struct capture *capture, const char *bytes, size_t length)
{
    while (length && capture->on_line) {
        struct line_piece piece = line_piece_take(&bytes, &length, capture->line.length);
        text_add(&capture->line, piece.text, piece.length);
        if (piece.ends_line) {
            if (!capture->delivered || strspn(capture->line.bytes + capture->delivered, "\r") <
                                           capture->line.length - capture->delivered)
                deliver_rest(capture);
            text_resize(&capture->line, capture->delivered = 0);
        }
    }
    if (!capture->line.length || !capture->on_line) {
        text_release(&capture->line);
        capture->delivered = 0;
    }
}

static void on_pause(struct timer *timer)
{
    struct capture *capture = CONTAINER_OF(timer, struct capture, pause_timer);
    log_writer_flush(&capture->log);
    if (capture->on_line && capture->line.length > capture->delivered)
        deliver_rest(capture);
}

/* The pause counts from the start of the unfinished text, so that a progress bar that never rests shows too.
 */
static void await_pause(struct capture *capture, bool has_new_line)
{
    if (capture->is_suspended || (capture->line.length == capture->delivered && !capture->log.held.length))
        timer_cancel(&capture->pause_timer);
    else if (has_new_line || !timer_is_set(&capture->pause_timer))
        timer_set(&capture->pause_timer, LOG_PAUSE_MS, on_pause);
}

/* Returns the new length. */
static size_t crlf_to_lf(char *bytes, size_t length)
{
    size_t kept = 0;
    for (size_t index = 0; index < length; index++)
        if (bytes[index] != '\r' || index + 1 == length || bytes[index + 1] != '\n')
            bytes[kept++] = bytes[index];
    return kept;
}

static ssize_t read_some(struct capture *capture)
{
    static char bytes[READ_SIZE];
    ssize_t peeked = capture->tells_first ? pipe_peek(capture->pipe.fd, bytes, sizeof bytes) : 0;
    if (peeked > 0)
        deliver_lines(capture, bytes, (size_t)peeked);
    ssize_t length = read(capture->pipe.fd, bytes, peeked > 0 ? (size_t)peeked : sizeof bytes);
    if (length <= 0)
        return 0;
    /* A writer that fills its pipe gets a larger one, and then has to wait less often. */
    if (length >= DEFAULT_PIPE_SIZE / 2 && !capture->is_enlarged && large_pipes < MAX_LARGE_PIPES) {
        large_pipes++;
        pipe_set_capacity(capture->pipe.fd, LARGE_PIPE_SIZE);
        capture->is_enlarged = true;
    }
    if (capture->on_bytes)
        capture->on_bytes(capture, bytes, (size_t)length);
    size_t kept = capture->has_crlf ? crlf_to_lf(bytes, (size_t)length) : (size_t)length;
    log_writer_add(&capture->log, bytes, kept);
    keep_tail(&capture->tail, bytes, kept);
    if (peeked <= 0)
        deliver_lines(capture, bytes, kept);
    await_pause(capture, memchr(bytes, '\n', kept));
    return length;
}

static void on_readable(struct fd_watch *pipe, int events)
{
    (void)events;
    read_some(CONTAINER_OF(pipe, struct capture, pipe));
}

int capture_open(struct capture *capture, const char *path)
{
    if (fd_watch_is_open(&capture->pipe))
        return 0;
    if (mkfifo(path, 0600) < 0 && errno != EEXIST)
        return -errno;
    /* Opened for writing too, so that it never reaches end of file and stays usable across the service's
     * restarts. */
    int fd = descriptor_keep(open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC));
    /* Opening /dev/stdout checks this mode, whichever user the service has become. The folder keeps others
     * out. */
    if (fd >= 0)
        fchmod(fd, 0666);
    return fd_watch_open(&capture->pipe, fd, UV_READABLE, on_readable);
}

void capture_take_over(struct capture *capture, int fd)
{
    large_pipes += capture->is_enlarged;
    if (fd >= 0 && fd_watch_open(&capture->pipe, fd, UV_READABLE, on_readable) == 0)
        await_pause(capture, true);
}

void capture_drain(struct capture *capture)
{
    if (!fd_watch_is_open(&capture->pipe))
        return;
    /* Reads only what is there now, in case a process is still writing. */
    int waiting = pipe_unread(capture->pipe.fd);
    for (ssize_t length; waiting > 0 && (length = read_some(capture));)
        waiting -= (int)length;
    log_writer_end_line(&capture->log);
    if (capture->line.length)
        deliver_lines(capture, "\n", 1);
    timer_cancel(&capture->pause_timer);
}

void capture_suspend(struct capture *capture)
{
    if (capture->is_suspended || !fd_watch_is_open(&capture->pipe))
        return;
    capture->is_suspended = true;
    fd_watch_await(&capture->pipe, 0);
    arrput(suspended, capture);
}

void captures_resume(void)
{
    EACH (capture, suspended) {
        capture->is_suspended = false;
        fd_watch_await(&capture->pipe, UV_READABLE);
        await_pause(capture, true);
    }
    arrfree(suspended);
}

void capture_close(struct capture *capture)
{
    for (ptrdiff_t i = 0; capture->is_suspended; i++) {
        if (suspended[i] == capture) {
            arrdelswap(suspended, i);
            capture->is_suspended = false;
        }
    }
    timer_cancel(&capture->pause_timer);
    capture->delivered = 0;
    large_pipes -= capture->is_enlarged;
    capture->is_enlarged = false;
    fd_watch_close(&capture->pipe);
    log_writer_close(&capture->log);
    text_release(&capture->line);
}

void capture_quote(const struct capture *capture, int count, const char *indent, struct text *out)
{
    const char *start = text_string(&capture->tail), *end = start + capture->tail.length;
    while (end > start && end[-1] == '\n')
        end--;
    const char *first = end;
    for (; first > start && (first[-1] != '\n' || --count > 0); first--)
        continue;
    while (first < end) {
        const char *newline = memchr(first, '\n', (size_t)(end - first));
        size_t length = (size_t)((newline ? newline : end) - first);
        text_add_string(out, indent);
        printable_add_output(out, first, length, false);
        first += length + 1;
    }
}

void capture_forget_tail(struct capture *capture)
{
    text_release(&capture->tail);
}
