/* Telling from /proc who a process is, and whose.
 *
 * Where there is no cgroup, each service's processes bear a *tag*: a number in a resource limit that Linux
 * has not enforced since 2.4. Unlike a session, a parent or an environment, it survives all that a daemon
 * does to detach itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/quantity.h"
#include "base/text.h"

enum { TAG_RESOURCE = RLIMIT_LOCKS, STATUS_UNKNOWN = -1 };

struct procfs_stat {
    pid_t pid, parent, group, session;
    millis started;            /* on CLOCK_BOOTTIME, rounded down to a tick */
    uint64_t cpu_microseconds; /* with those of the children that it has reaped */
    uint64_t memory_bytes;
    bool is_dead; /* and not yet reaped */
    int status;   /* of a dead one, as from wait(2); or STATUS_UNKNOWN */
};

/* How many reads have failed for want of a descriptor. If it has risen, an answer may have been incomplete.
 */
unsigned procfs_shortages(void);

bool procfs_read_stat(pid_t pid, struct procfs_stat *out);
/* Whether it is the process that had its pid at that time. */
bool procfs_is_same(const struct procfs_stat *process, millis born);
/* Whether the process that had this pid at that time still runs. One that got the pid later does not count.
 */
bool procfs_is_alive(pid_t pid, millis born);
/* 0 if it has none. */
uint64_t procfs_tag(pid_t pid);

/* The path by which it opened `fd`, to be freed, even if that has been deleted since; or NULL. */
char *procfs_descriptor_name(pid_t pid, int fd);

/* Each returns a growing array. */
pid_t *procfs_children(pid_t parent);
pid_t *procfs_all_pids(void);
pid_t *procfs_listed_in(int folder_fd, const char *path);
/* Adds to such an array the descendants of all that are in it. */
void procfs_add_descendants(pid_t **pids);

/* Its share of the memory that it maps, less files, which the kernel can drop. False if that is hidden. */
bool procfs_read_memory_share(pid_t pid, uint64_t *bytes);

/* Names this boot and this pid namespace: a pid means nothing under another name. 0, or a negative errno. */
int procfs_pid_space(struct text *out);
