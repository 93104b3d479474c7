/* Waiting for the exit of a process that is not our child. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/quantity.h"

/* Returns a descriptor, which the caller closes; or -1 if `pid` is 0, is gone or cannot be watched. Open it
 * while the process is known to be alive: it then never refers to a later process with the same pid. */
int exit_watch_open(pid_t pid);
/* True once the process has exited. False after the timeout, or at once if `fd` is -1. */
bool exit_watch_wait(int fd, int timeout_ms);
/* How a service's main process has ended, as from wait(2), or STATUS_UNKNOWN. `fd` may be -1. */
int exit_watch_status(int fd, pid_t pid, millis born);
