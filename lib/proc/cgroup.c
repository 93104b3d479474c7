#include "proc/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "proc/procfs.h"

static char *own_folder(void)
{
    static const char *const mounts[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    AUTO_TEXT struct text memberships = {0};
    text_add_string(&memberships, "\n");
    file_read(AT_FDCWD, "/proc/self/cgroup", SIZE_MAX, &memberships);
    const char *path = strstr(memberships.bytes, "\n0::/");
    if (!path)
        return NULL;
    path += strlen("\n0::");
    int length = (int)strcspn(path, "\n");
    for (size_t index = 0; index < COUNT_OF(mounts); index++) {
        struct statfs about;
        if (statfs(mounts[index], &about) == 0 && about.f_type == CGROUP2_SUPER_MAGIC)
            return xasprintf("%s%.*s", mounts[index], length == 1 ? 0 : length, path);
    }
    return NULL;
}

/* In a container the mount may show another part of the hierarchy than the path speaks of. */
static bool is_mine_to_divide(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", folder);
    AUTO_TEXT struct text members = {0};
    AUTO_FREE char *own_line = xasprintf("\n%d\n", getpid());
    text_add_string(&members, "\n");
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 &&
           file_read(AT_FDCWD, path, SIZE_MAX, &members) == 0 && strstr(members.bytes, own_line);
}

char *cgroup_choose(const char *name)
{
    AUTO_FREE char *own = own_folder();
    return own && is_mine_to_divide(own) ? xasprintf("%s/%s", own, name) : NULL;
}

/* The kernel asks for the right to write to the nearest cgroup that holds both. */
bool cgroup_is_closed_to_caller(const char *folder)
{
    AUTO_FREE char *shared = own_folder();
    if (!shared || access(folder, F_OK) < 0)
        return false;
    while (*shared && !path_below(shared, folder))
        *strrchr(shared, '/') = '\0';
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", shared);
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0;
}

bool cgroup_is_vacant(int parent_fd, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.events", name);
    AUTO_CLOSE int fd = openat(parent_fd, path, O_RDONLY | O_CLOEXEC);
    char events[64] = "";
    return fd >= 0 && read(fd, events, sizeof events - 1) > 0 && strstr(events, "populated 0\nfrozen 0\n");
}

void cgroup_each_below(int parent_fd, const char *name, cgroup_visitor *visit, pid_t **pids)
{
    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        close_descriptor(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(fd, entry->d_name, pids);
    }
    closedir(folder);
}

void cgroup_list(int parent_fd, const char *name, pid_t **pids)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", name);
    AUTO_ARRAY pid_t *members = procfs_listed_in(parent_fd, path);
    EACH (pid, members)
        arrput(*pids, pid);
    cgroup_each_below(parent_fd, name, cgroup_list, pids);
}

void cgroup_kill(int parent_fd, const char *name)
{
    AUTO_FREE char *switch_path = xasprintf("%s/cgroup.kill", name);
    AUTO_CLOSE int kill_switch = openat(parent_fd, switch_path, O_WRONLY | O_CLOEXEC);
    if (kill_switch >= 0 && write(kill_switch, "1", 1) == 1)
        return;
    /* Linux before 5.14 has no switch. */
    AUTO_ARRAY pid_t *members = NULL;
    cgroup_list(parent_fd, name, &members);
    EACH (pid, members)
        kill(pid, SIGKILL);
}

#define CPU_START_ATTRIBUTE "user.coppice.cpu_start"

static bool read_cpu_total(int cgroup_fd, uint64_t *microseconds)
{
    AUTO_TEXT struct text stat = {0};
    return file_read(cgroup_fd, "cpu.stat", SIZE_MAX, &stat) == 0 &&
           sscanf(text_string(&stat), "usage_usec %" SCNu64, microseconds) == 1;
}

void cgroup_restart_cpu_time(int cgroup_fd)
{
    uint64_t total;
    if (read_cpu_total(cgroup_fd, &total))
        fsetxattr(cgroup_fd, CPU_START_ATTRIBUTE, &total, sizeof total, 0);
}

bool cgroup_read_cpu_time(int cgroup_fd, uint64_t *microseconds)
{
    uint64_t start = 0, total;
    fgetxattr(cgroup_fd, CPU_START_ATTRIBUTE, &start, sizeof start);
    if (!read_cpu_total(cgroup_fd, &total))
        return false;
    *microseconds = total > start ? total - start : 0;
    return true;
}

static void remove_tree(int parent_fd, const char *name, pid_t **unused)
{
    cgroup_each_below(parent_fd, name, remove_tree, unused);
    unlinkat(parent_fd, name, AT_REMOVEDIR);
}

bool cgroup_remove(int parent_fd, const char *name)
{
    if (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno != EBUSY)
        return true;
    cgroup_each_below(parent_fd, name, remove_tree, NULL);
    return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno != EBUSY;
}
