#include "proc/controllers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "proc/cgroup.h"
#include "proc/procfs.h"

enum { CPU_PERIOD_MICROSECONDS = 100000 };

static const char *const names[CONTROLLER_COUNT] = {
    [CONTROLLER_MEMORY] = "memory", [CONTROLLER_CPU] = "cpu", [CONTROLLER_PIDS] = "pids"};

static int put(int folder_fd, const char *path, const char *value)
{
    AUTO_CLOSE int fd = openat(folder_fd, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : file_write_all(fd, value, strlen(value));
}

static unsigned read_set(const char *folder, const char *file)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file);
    AUTO_TEXT struct text list = {0};
    unsigned set = 0;
    file_read(AT_FDCWD, path, SIZE_MAX, &list);
    for (char *rest = list.bytes, *word; (word = strsep(&rest, " \n"));)
        for (int controller = 0; controller < CONTROLLER_COUNT; controller++)
            set |= (unsigned)(strcmp(word, names[controller]) == 0) << controller;
    return set;
}

/* One at a time, because the kernel takes all of a line or nothing. */
static void switch_on(const char *folder, unsigned set)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.subtree_control", folder);
    for (int controller = 0; controller < CONTROLLER_COUNT; controller++) {
        AUTO_FREE char *word = xasprintf("+%s", names[controller]);
        if (set & 1U << controller)
            put(AT_FDCWD, path, word);
    }
}

static int switch_off(int parent_fd, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.subtree_control", name);
    return put(parent_fd, path, "-memory -cpu -pids");
}

static void switch_off_tree(int parent_fd, const char *name, pid_t **unused)
{
    cgroup_each_below(parent_fd, name, switch_off_tree, unused);
    switch_off(parent_fd, name);
}

static char *parent_of(const char *folder)
{
    return xasprintf("%.*s", (int)(strrchr(folder, '/') - folder), folder);
}

static char *leaf_of(const char *folder)
{
    return xasprintf("%s.supervisor", folder);
}

static pid_t *members_of(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", folder);
    return procfs_listed_in(AT_FDCWD, path);
}

static void move_members(const char *from, const char *to)
{
    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", to);
    AUTO_ARRAY pid_t *members = members_of(from);
    EACH (pid, members) {
        AUTO_FREE char *number = xasprintf("%d", pid);
        put(AT_FDCWD, path, number);
    }
}

static bool holds_others(const char *folder, pid_t companion)
{
    AUTO_ARRAY pid_t *members = members_of(folder);
    EACH (pid, members)
        if (pid != getpid() && pid != companion)
            return true;
    return false;
}

unsigned controllers_for(const struct cgroup_limits *limits)
{
    unsigned set = 0;
    for (int controller = 0; controller < CONTROLLER_COUNT; controller++)
        set |= (unsigned)(limits->values[controller] != 0) << controller;
    return set;
}

char *controllers_warning(unsigned missing)
{
    bool of_cpu = missing & 1U << CONTROLLER_CPU, of_tasks = missing & 1U << CONTROLLER_PIDS;
    if (!of_cpu && !of_tasks)
        return NULL;
    return xasprintf(
        "limits of %s%s%s are not enforced: that takes a delegated cgroup v2 with no other process in it, "
        "as from 'coppice export systemd' or 'systemd-run --scope -p Delegate=yes'",
        of_cpu ? "cpu" : "", of_cpu && of_tasks ? " and " : "", of_tasks ? "tasks" : "");
}

unsigned controllers_enabled(const char *folder)
{
    return read_set(folder, "cgroup.subtree_control");
}

void controllers_enable(const char *folder, unsigned wanted, pid_t companion)
{
    AUTO_FREE char *parent = parent_of(folder), *leaf = leaf_of(folder);
    unsigned missing = wanted & read_set(parent, "cgroup.controllers") & ~controllers_enabled(parent);
    if (missing && !holds_others(parent, companion) && (mkdir(leaf, 0755) == 0 || errno == EEXIST)) {
        move_members(parent, leaf);
        switch_on(parent, missing);
    }
    switch_on(folder, wanted & controllers_enabled(parent));
}

int controllers_disable(const char *folder)
{
    AUTO_FREE char *parent = parent_of(folder), *leaf = leaf_of(folder);
    if (access(leaf, F_OK) < 0)
        return 0;
    switch_off_tree(AT_FDCWD, folder, NULL);
    int error = switch_off(AT_FDCWD, parent);
    if (!error) {
        move_members(leaf, parent);
        rmdir(leaf);
    }
    return error;
}

int controllers_set_limits(int cgroup_fd, const struct cgroup_limits *limits)
{
    int64_t memory = limits->values[CONTROLLER_MEMORY], tasks = limits->values[CONTROLLER_PIDS];
    int64_t quota = limits->values[CONTROLLER_CPU] * CPU_PERIOD_MICROSECONDS / 1000;
    const struct {
        const char *file;
        bool is_set;
        int64_t value;
        const char *otherwise;
    } settings[] = {
        /* A leak ends the whole service, and does not go on in swap. */
        {"memory.oom.group", memory, 1, "0"},  {"memory.swap.max", memory, 0, "max"},
        {"memory.max", memory, memory, "max"}, {"cpu.max", quota, quota, "max"},
        {"pids.max", tasks, tasks, "max"},
    };
    for (size_t index = 0; index < COUNT_OF(settings); index++) {
        AUTO_FREE char *number = xasprintf("%" PRId64, settings[index].value);
        int error =
            put(cgroup_fd, settings[index].file, settings[index].is_set ? number : settings[index].otherwise);
        if (error && error != -ENOENT)
            return error;
    }
    return 0;
}

void controllers_set_nice(int cgroup_fd, int nice)
{
    AUTO_FREE char *number = xasprintf("%d", nice);
    put(cgroup_fd, "cpu.weight.nice", number);
}

bool controllers_ran_out_of_memory(int parent_fd, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/memory.events", name);
    AUTO_TEXT struct text events = {0};
    /* `oom_kill` also counts kills for the whole machine's sake, and `oom` does not. */
    return file_read(parent_fd, path, SIZE_MAX, &events) == 0 && !strstr(text_string(&events), "\noom 0\n") &&
           !strstr(text_string(&events), "\noom_kill 0\n");
}
