/* The controllers of cgroup v2 that limit all of a tree's processes together.
 *
 * A cgroup can hand controllers down only while no process is in it. So the supervisor moves from the cgroup
 * in which it was started to a new one, beside the `folder` that holds its trees. All of this state is in
 * the file system, where a later supervisor finds it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum controller { CONTROLLER_MEMORY, CONTROLLER_CPU, CONTROLLER_PIDS, CONTROLLER_COUNT };

/* Bytes, thousandths of a core, and tasks; 0 for no limit. */
struct cgroup_limits {
    int64_t values[CONTROLLER_COUNT];
};

/* How often memory is measured where no controller counts it. */
enum { MEMORY_WATCH_MS = 1000 };

/* Those that the limits need, as a set, which has the bit `1 << controller` for each. */
unsigned controllers_for(const struct cgroup_limits *limits);
/* What to say if these are needed but off, to be freed; NULL if watching memory makes up for them. */
char *controllers_warning(unsigned missing);

/* Those that are on below `folder`. */
unsigned controllers_enabled(const char *folder);
/* Switches on as many of them as are delegated. The supervisor's cgroup must hold no other process than
 * `companion`, which may be 0, and which moves with it. */
void controllers_enable(const char *folder, unsigned wanted, pid_t companion);
/* Undoes that, so that the supervisor's first cgroup takes processes again. `folder` need not exist any more.
 * Returns 0 or a negative errno. */
int controllers_disable(const char *folder);

/* Leaves out those whose controller is off. Returns 0 or a negative errno. */
int controllers_set_limits(int cgroup_fd, const struct cgroup_limits *limits);
/* With the controller of the processor, niceness counts only within a cgroup, unless that is given it too. */
void controllers_set_nice(int cgroup_fd, int nice);
/* Whether the kernel has killed in it because of its own limit of memory. */
bool controllers_ran_out_of_memory(int parent_fd, const char *name);
