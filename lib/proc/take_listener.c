#include "proc/take_listener.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "loop/descriptors.h"
#include "loop/listener.h"

/* Servers move the descriptors that they are passed, so each socket is tried. */
int take_listener(pid_t pid, const char *host_or_path, int port)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
    DIR *folder = process < 0 ? NULL : opendir(path);
    if (!folder)
        return -1;
    int fd = -1;
    for (const struct dirent *entry; fd < 0 && (entry = readdir(folder));) {
        struct stat about;
        if (fstatat(dirfd(folder), entry->d_name, &about, 0) < 0 || !S_ISSOCK(about.st_mode))
            continue;
        fd = (int)syscall(SYS_pidfd_getfd, process, strtol(entry->d_name, NULL, 10), 0);
        if (fd >= 0 && !listener_has_address(fd, host_or_path, port))
            close_descriptor(&fd);
    }
    closedir(folder);
    return descriptor_keep(fd);
}
