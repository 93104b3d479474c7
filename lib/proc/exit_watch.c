#include "proc/exit_watch.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "loop/blocking.h"

int exit_watch_open(pid_t pid)
{
    return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

bool exit_watch_wait(int fd, int timeout_ms)
{
    return fd >= 0 && blocking_poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}
