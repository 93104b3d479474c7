#include "proc/open_sockets.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "proc/cgroup.h"
#include "proc/procfs.h"

struct tagged_process {
    uint64_t key; /* the tag */
    pid_t *value;
};

void tag_index_release(struct tag_index *index)
{
    for (ptrdiff_t i = 0; i < hmlen(index->processes); i++)
        arrfree(index->processes[i].value);
    hmfree(index->processes);
}

static void add_same_tag(struct tag_index *index, pid_t main_pid, pid_t **pids)
{
    AUTO_ARRAY pid_t *all = index->processes ? NULL : procfs_all_pids();
    EACH (pid, all) {
        uint64_t tag = procfs_tag(pid);
        pid_t *bearers = hmget(index->processes, tag);
        arrput(bearers, pid);
        hmput(index->processes, tag, bearers);
    }
    uint64_t tag = procfs_tag(main_pid);
    pid_t *bearers = tag ? hmget(index->processes, tag) : NULL;
    EACH (pid, bearers)
        arrput(*pids, pid);
}

/* Descendants count too, because `su` and `sudo` may give one another cgroup and other limits. */
static pid_t *processes_of(const char *cgroup, pid_t main_pid, struct tag_index *index)
{
    AUTO_ARRAY pid_t *found = NULL;
    arrput(found, main_pid);
    if (cgroup)
        cgroup_list(AT_FDCWD, cgroup, &found);
    else
        add_same_tag(index, main_pid, &found);
    struct known_pid {
        pid_t key;
        bool value;
    } *known = NULL;
    pid_t *pids = NULL;
    EACH (pid, found) {
        if (hmgeti(known, pid) >= 0)
            continue;
        hmput(known, pid, true);
        arrput(pids, pid);
        AUTO_ARRAY pid_t *children = procfs_children(pid);
        EACH (child, children)
            arrput(found, child);
    }
    hmfree(known);
    return pids;
}

static enum sight sight_of(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/ns/net", pid);
    struct stat own, other;
    if (stat(path, &other) == 0)
        return stat("/proc/self/ns/net", &own) == 0 && own.st_ino != other.st_ino ? SIGHT_OTHER_NETWORK
                                                                                  : SIGHT_CLEAR;
    /* One that is exiting is denied to its own user too. */
    struct procfs_stat process;
    return errno == EACCES && procfs_read_stat(pid, &process) && process.memory_bytes ? SIGHT_DENIED
                                                                                      : SIGHT_CLEAR;
}

/* It reads the links and does not follow them, since a file on a dead mount would block. */
static void add_sockets(pid_t pid, uint64_t **inodes)
{
    static const char prefix[] = "socket:[";
    AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char target[sizeof "socket:[18446744073709551615]"] = "";
        if (readlinkat(dirfd(listing), entry->d_name, target, sizeof target - 1) > 0 &&
            strncmp(target, prefix, strlen(prefix)) == 0)
            arrput(*inodes, strtoull(target + strlen(prefix), NULL, 10));
    }
    closedir(listing);
}

enum sight open_sockets(const char *cgroup, pid_t main_pid, struct tag_index *index, uint64_t **inodes)
{
    AUTO_ARRAY pid_t *pids = processes_of(cgroup, main_pid, index);
    enum sight worst = SIGHT_CLEAR;
    EACH (pid, pids) {
        enum sight sight = sight_of(pid);
        worst = sight > worst ? sight : worst;
        add_sockets(pid, inodes);
    }
    return worst;
}
