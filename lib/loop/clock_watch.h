/* Tells when the wall clock jumps, because it is set or the machine has slept. Nothing else wakes it. */
#pragma once

#include "loop/fd_watch.h"

struct clock_watch {
    struct fd_watch watch;
    void (*on_jump)(struct clock_watch *watch);
};

/* Returns 0 or a negative errno. Close it with fd_watch_close. */
int clock_watch_open(struct clock_watch *watch, void (*on_jump)(struct clock_watch *watch));
