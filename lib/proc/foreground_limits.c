#include "proc/foreground_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "loop/clock.h"
#include "loop/paths.h"
#include "proc/cgroup.h"
#include "proc/procfs.h"
#include "proc/usage.h"

#define PROGRAM_CGROUP "program"

static void remove_cgroup(struct foreground_limits *limits)
{
    if (limits->cgroup) {
        controllers_disable(limits->cgroup);
        cgroup_remove(AT_FDCWD, limits->cgroup);
    }
    free(limits->cgroup);
    limits->cgroup = NULL;
}

/* Returns the set of controllers that enforce. */
static unsigned make_cgroup(struct foreground_limits *limits, unsigned wanted, pid_t companion)
{
    AUTO_FREE char *name = xasprintf("coppice-run-%d", getpid()), *folder = cgroup_choose(name);
    if (!folder || mkdir(folder, 0755) < 0)
        return 0;
    limits->cgroup = xstrdup(folder);
    controllers_enable(folder, wanted, companion);
    unsigned enabled = controllers_enabled(folder);
    AUTO_FREE char *path = xasprintf("%s/" PROGRAM_CGROUP, folder);
    AUTO_CLOSE int fd = enabled && mkdir(path, 0755) == 0 ? folder_open(path) : -1;
    if (fd >= 0 && controllers_set_limits(fd, &limits->wanted) == 0)
        return enabled;
    remove_cgroup(limits);
    return 0;
}

void foreground_limits_open(struct foreground_limits *limits, pid_t companion)
{
    unsigned wanted = controllers_for(&limits->wanted);
    unsigned unenforced = wanted ? wanted & ~make_cgroup(limits, wanted, companion) : 0;
    limits->watches_memory = unenforced & 1U << CONTROLLER_MEMORY;
    AUTO_FREE char *warning = controllers_warning(unenforced);
    if (warning)
        fprintf(stderr, "coppice: %s\n", warning);
}

bool foreground_limits_enter(const struct foreground_limits *limits)
{
    if (!limits->cgroup)
        return true;
    AUTO_FREE char *path = xasprintf("%s/" PROGRAM_CGROUP "/cgroup.procs", limits->cgroup);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    int error = fd < 0 ? -errno : file_write_all(fd, "0", 1);
    if (error)
        fprintf(stderr, "coppice: cannot enter the cgroup %s: %s\n", limits->cgroup, strerror(-error));
    return !error;
}

static void say_exceeded(const struct foreground_limits *limits)
{
    fprintf(stderr, "coppice: the command went past its memory limit of %s\n",
            size_format((uint64_t)limits->wanted.values[CONTROLLER_MEMORY]).text);
}

int foreground_limits_watch(struct foreground_limits *limits, pid_t program)
{
    if (!limits->watches_memory)
        return -1;
    millis now = boot_clock_now();
    if (now >= limits->due && !limits->is_exceeded) {
        AUTO_ARRAY pid_t *members = procfs_children(getpid());
        procfs_add_descendants(&members);
        limits->is_exceeded = usage_exceeds(members, (uint64_t)limits->wanted.values[CONTROLLER_MEMORY]);
        millis delay = limits->is_exceeded ? limits->stop_timeout : MEMORY_WATCH_MS;
        limits->due = delay == FOREVER ? FOREVER : now + delay;
        if (limits->is_exceeded) {
            say_exceeded(limits);
            kill(program, limits->stop_signal);
        }
    }
    if (now >= limits->due)
        kill(program, SIGKILL);
    return MEMORY_WATCH_MS;
}

void foreground_limits_close(struct foreground_limits *limits)
{
    AUTO_CLOSE int folder_fd = limits->cgroup ? folder_open(limits->cgroup) : -1;
    if (folder_fd >= 0 && controllers_ran_out_of_memory(folder_fd, PROGRAM_CGROUP))
        say_exceeded(limits);
    remove_cgroup(limits);
}
