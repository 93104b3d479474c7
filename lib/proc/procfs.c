#include "proc/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "loop/descriptors.h"
#include "loop/paths.h"

static unsigned shortages;

unsigned procfs_shortages(void)
{
    return shortages;
}

static bool read_file(int folder_fd, const char *path, struct text *out)
{
    int error = file_read(folder_fd, path, SIZE_MAX, out);
    shortages += is_shortage(-error);
    return !error && out->length;
}

static DIR *open_listing(const char *path)
{
    DIR *listing = opendir(path);
    shortages += !listing && is_shortage(errno);
    return listing;
}

static bool read_about(pid_t pid, const char *file, struct text *out)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return read_file(AT_FDCWD, path, out);
}

bool procfs_read_stat(pid_t pid, struct procfs_stat *out)
{
    /* As proc(5) counts them. */
    enum {
        STATE = 3,
        PARENT = 4,
        GROUP = 5,
        SESSION = 6,
        TIMES = 14,
        THREADS = 20,
        STARTED = 22,
        PAGES = 24
    };
    enum { WAITS = 35, STATUS = 52 };
    AUTO_TEXT struct text stat = {0};
    char *cursor = read_about(pid, "stat", &stat) ? strrchr(stat.bytes, ')') : NULL;
    if (!cursor || strlen(cursor) < sizeof ") Z")
        return false;
    char state = cursor[2];
    cursor += strlen(") Z");
    long long fields[STATUS + 1];
    for (int field = STATE + 1; field <= STATUS; field++)
        fields[field] = strtoll(cursor, &cursor, 10);
    long long ticks = fields[TIMES] + fields[TIMES + 1] + fields[TIMES + 2] + fields[TIMES + 3];
    *out = (struct procfs_stat){.pid = pid,
                                .parent = (pid_t)fields[PARENT],
                                .group = (pid_t)fields[GROUP],
                                .session = (pid_t)fields[SESSION],
                                .started = fields[STARTED] * 1000 / sysconf(_SC_CLK_TCK),
                                .cpu_microseconds = ticks * 1000000 / sysconf(_SC_CLK_TCK),
                                .memory_bytes = fields[PAGES] * sysconf(_SC_PAGESIZE),
                                .is_dead = (state == 'Z' || state == 'X') && fields[THREADS] <= 1};
    /* Both fields read 0 for whoever may not trace the process. */
    out->status = out->is_dead && (fields[STATUS] || fields[WAITS]) ? (int)fields[STATUS] : STATUS_UNKNOWN;
    return true;
}

/* A process that was spawned here leads its session, and its time was taken just after its start. That of a
 * daemon was read from /proc. */
bool procfs_is_same(const struct procfs_stat *process, millis born)
{
    return process->started == born || (process->started < born && process->session == process->pid);
}

bool procfs_is_alive(pid_t pid, millis born)
{
    struct procfs_stat process;
    if (pid <= 1 || getsid(pid) < 0)
        return false;
    unsigned shortages_before = procfs_shortages();
    if (procfs_read_stat(pid, &process))
        return !process.is_dead && procfs_is_same(&process, born);
    /* This takes no descriptor, so it is the answer when /proc cannot be read. A daemon may lead no session.
     */
    pid_t session = getsid(pid);
    return session == pid || (session >= 0 && procfs_shortages() != shortages_before);
}

uint64_t procfs_tag(pid_t pid)
{
    static const char label[] = "Max file locks";
    AUTO_TEXT struct text limits = {0};
    const char *row = read_about(pid, "limits", &limits) ? strstr(limits.bytes, label) : NULL;
    return row ? strtoull(row + strlen(label), NULL, 10) : 0;
}

char *procfs_descriptor_name(pid_t pid, int fd)
{
    static const char deleted[] = " (deleted)";
    AUTO_FREE char *link = path_of_descriptor(pid, fd);
    char *name = link_read(AT_FDCWD, link);
    size_t length = name ? strlen(name) : 0;
    if (length > strlen(deleted) && strcmp(name + length - strlen(deleted), deleted) == 0)
        name[length - strlen(deleted)] = '\0';
    return name;
}

pid_t *procfs_listed_in(int folder_fd, const char *path)
{
    AUTO_TEXT struct text list = {0};
    pid_t *pids = NULL;
    if (!read_file(folder_fd, path, &list))
        return NULL;
    for (char *cursor = list.bytes, *end;; cursor = end) {
        pid_t pid = (pid_t)strtol(cursor, &end, 10);
        if (end == cursor)
            return pids;
        if (pid > 1)
            arrput(pids, pid);
    }
}

/* Each thread lists children of its own. */
pid_t *procfs_children(pid_t parent)
{
    AUTO_FREE char *tasks = xasprintf("/proc/%d/task", parent);
    DIR *listing = open_listing(tasks);
    pid_t *pids = NULL;
    if (!listing)
        return NULL;
    for (const struct dirent *task; (task = readdir(listing));) {
        AUTO_FREE char *name = xasprintf("%s/children", task->d_name);
        AUTO_ARRAY pid_t *own = task->d_name[0] == '.' ? NULL : procfs_listed_in(dirfd(listing), name);
        EACH (pid, own)
            arrput(pids, pid);
    }
    closedir(listing);
    return pids;
}

pid_t *procfs_all_pids(void)
{
    pid_t *pids = NULL;
    DIR *folder = open_listing("/proc");
    if (!folder)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 1)
            arrput(pids, pid);
    }
    closedir(folder);
    return pids;
}

int procfs_pid_space(struct text *out)
{
    unsigned before = shortages;
    AUTO_TEXT struct text boot = {0};
    struct stat namespace = {0};
    struct procfs_stat init = {0};
    read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot);
    stat("/proc/self/ns/pid", &namespace);
    procfs_read_stat(1, &init); /* the number of a namespace is soon used again */
    text_printf(out, "%.*s/%ju/%jd", (int)strcspn(text_string(&boot), "\n"), text_string(&boot),
                (uintmax_t) namespace.st_ino, (intmax_t)init.started);
    return shortages == before ? 0 : -EMFILE;
}

void procfs_add_descendants(pid_t **pids)
{
    for (ptrdiff_t index = 0; index < arrlen(*pids); index++) {
        AUTO_ARRAY pid_t *children = procfs_children((*pids)[index]);
        EACH (child, children)
            arrput(*pids, child);
    }
}

static uint64_t kibibytes_after(const char *text, const char *label)
{
    const char *row = strstr(text, label);
    return row ? strtoull(row + strlen(label), NULL, 10) : 0;
}

bool procfs_read_memory_share(pid_t pid, uint64_t *bytes)
{
    AUTO_TEXT struct text sums = {0};
    if (!read_about(pid, "smaps_rollup", &sums))
        return false;
    *bytes = (kibibytes_after(sums.bytes, "\nPss:") - kibibytes_after(sums.bytes, "\nPss_File:")) * 1024;
    return true;
}
