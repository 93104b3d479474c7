/* Signals as events of the loop. No handler is ever installed, so a new child need only reset its signal
 * mask. */
#pragma once

#include "loop/fd_watch.h"

struct signals {
    /* For SIGCHLD, `sender` is one of the children that have exited. */
    void (*on_signal)(struct signals *signals, int signal, pid_t sender);
    struct fd_watch watch;
};

/* Blocks CHLD, TERM and INT; and HUP and QUIT unless they were ignored. Returns a descriptor for
 * signals_open, or -1. Call it before any thread starts. */
int signals_hold(void);
/* Before an exec, lets the next program see whether HUP and QUIT were ignored, as under nohup. */
void signals_ignore_again(bool ignores);
int signals_open(struct signals *signals, int fd);
/* For a process with no event loop: the next signal on that descriptor, or 0 if the read fails. */
int signals_read(int fd);
