/* Reads a service's output from a named pipe, which outlives the supervisor so that the next one can reopen
 * it.
 */
#pragma once

#include "log/writer.h"
#include "loop/fd_watch.h"
#include "loop/timer.h"

struct capture {
    /* For its owner to set. */
    struct log_writer log;
    /* Or NULL. A line that stays unfinished comes in parts, and `line` has all of it so far. A NUL follows.
     */
    void (*on_line)(struct capture *capture, const char *text, size_t length);
    void (*on_bytes)(struct capture *capture, const char *bytes, size_t length); /* or NULL */
    /* Lines stay in the pipe until on_line has returned, so that none is missed if the supervisor is killed.
     */
    bool tells_first;
    bool has_crlf; /* a terminal ends its lines so, and only on_bytes is to see that */

    bool is_enlarged, is_suspended;
    uint32_t delivered; /* how much of `line` on_line has had */
    struct fd_watch pipe;
    struct text line, tail;
    struct timer pause_timer;
};

/* Makes the pipe unless it is there. 0, or a negative errno. */
int capture_open(struct capture *capture, const char *path);
/* Goes on with the pipe of an earlier program, or -1, once the other fields are as that left them. */
void capture_take_over(struct capture *capture, int fd);
/* After its writers have gone: reads what is left, and ends the last line. */
void capture_drain(struct capture *capture);
/* Stops reading, so that its writers wait, until captures_resume. */
void capture_suspend(struct capture *capture);
void captures_resume(void);
/* The tail is kept. */
void capture_close(struct capture *capture);

/* Appends up to `count` of the last lines as printable text, each after `indent`. */
void capture_quote(const struct capture *capture, int count, const char *indent, struct text *out);
void capture_forget_tail(struct capture *capture);
