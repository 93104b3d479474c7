#include "proc/usage.h"

#include <fcntl.h>

#include "base/containers.h"
#include "base/file.h"
#include "proc/cgroup.h"
#include "proc/procfs.h"

static pid_t *descendants_of(pid_t main_pid)
{
    pid_t *pids = NULL;
    arrput(pids, main_pid);
    procfs_add_descendants(&pids);
    return pids;
}

bool usage_measure(const char *cgroup, pid_t pid, struct usage *out)
{
    AUTO_CLOSE int folder = cgroup ? open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    uint64_t cgroup_time;
    bool has_cgroup = cgroup_read_cpu_time(folder, &cgroup_time);
    AUTO_ARRAY pid_t *pids = has_cgroup ? procfs_listed_in(folder, "cgroup.procs") : descendants_of(pid);

    struct usage usage = {0};
    EACH (member, pids) {
        struct procfs_stat process;
        if (procfs_read_stat(member, &process)) {
            usage.cpu_microseconds += process.cpu_microseconds;
            usage.memory_bytes += process.memory_bytes;
            usage.processes++;
        }
    }
    /* The cgroup's own count is finer, and includes processes that have gone. */
    if (has_cgroup)
        usage.cpu_microseconds = cgroup_time;
    if (usage.processes)
        *out = usage;
    return usage.processes > 0;
}

static uint64_t memory_of(const pid_t *pids, bool by_share)
{
    uint64_t sum = 0;
    EACH (pid, pids) {
        struct procfs_stat process;
        if ((by_share && procfs_read_memory_share(pid, &process.memory_bytes)) ||
            procfs_read_stat(pid, &process))
            sum += process.memory_bytes;
    }
    return sum;
}

bool usage_exceeds(const pid_t *pids, uint64_t memory_bytes)
{
    /* Resident sets are far cheaper to read, and never smaller. */
    return memory_of(pids, false) > memory_bytes && memory_of(pids, true) > memory_bytes;
}
