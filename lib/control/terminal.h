/* Borrows the terminal on standard input, and gives it back as it was however the process ends, or is
 * suspended. There is one at a time. */
#pragma once

#include <poll.h>
#include <stdbool.h>

enum { KEY_CTRL_P = 0x10, KEY_CTRL_Q = 0x11 };

enum terminal_mode {
    TERMINAL_LINES, /* it still edits and echoes lines, but Ctrl-P and Ctrl-Q arrive at once */
    TERMINAL_RAW,
};

/* Does nothing if standard input is no terminal. A second call changes the mode. */
void terminal_borrow(enum terminal_mode mode);
void terminal_give_back(void);

/* As poll, but a change of the window's size ends it too, and sets `*was_resized`. */
int terminal_poll(struct pollfd *fds, nfds_t count, int timeout_ms, bool *was_resized);
