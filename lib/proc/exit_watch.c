#include "proc/exit_watch.h"

#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loop/blocking.h"
#include "proc/procfs.h"

int exit_watch_open(pid_t pid)
{
    return pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

bool exit_watch_wait(int fd, int timeout_ms)
{
    return fd >= 0 && blocking_poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

/* PIDFD_GET_INFO with PIDFD_INFO_EXIT, of Linux 6.15, which older headers lack. */
static int status_after_reaping(int fd)
{
    enum { INFO_EXIT = 1 << 3 };
    struct info {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t status;
    } info = {.mask = INFO_EXIT};
    bool is_known = fd >= 0 && ioctl(fd, _IOWR(0xFF, 11, struct info), &info) == 0 && (info.mask & INFO_EXIT);
    return is_known ? info.status : STATUS_UNKNOWN;
}

int exit_watch_status(int fd, pid_t pid, millis born)
{
    /* In this order, because its parent may reap it at any moment. */
    struct procfs_stat process;
    if (pid > 1 && procfs_read_stat(pid, &process) && procfs_is_same(&process, born) &&
        process.status != STATUS_UNKNOWN)
        return process.status;
    return status_after_reaping(fd);
}
