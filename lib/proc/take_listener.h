/* Taking a listening socket back from a process that is no child. */
#pragma once

#include <sys/types.h>

/* A copy of the process's socket on that address (see loop/listener.h), or -1. It needs Linux 5.6, and the
 * right to trace the process. */
int take_listener(pid_t pid, const char *host_or_path, int port);
