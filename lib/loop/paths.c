#include "loop/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

int folder_open(const char *path)
{
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

char *path_through_descriptor(int folder_fd, const char *name)
{
    return xasprintf("/proc/self/fd/%d/%s", folder_fd, name);
}

char *path_of_descriptor(pid_t pid, int fd)
{
    return xasprintf("/proc/%d/fd/%d", pid, fd);
}

bool path_leads_to(const char *path, int fd)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

uint64_t path_namespace(pid_t pid)
{
    AUTO_FREE char *path = pid ? xasprintf("/proc/%d/ns/mnt", pid) : xstrdup("/proc/self/ns/mnt");
    struct stat info;
    return stat(path, &info) == 0 ? info.st_ino : 0;
}

char *current_folder_path(void)
{
    return get_current_dir_name();
}

char *executable_path(void)
{
    return path_absolute("/proc/self/exe");
}
