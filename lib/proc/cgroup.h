/* Control groups, version 2, used for one thing: nothing can leave one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Makes a cgroup below the caller's own, if the caller may also put processes there. Returns its folder, to
 * be freed, or NULL. */
char *cgroup_claim(const char *name);

/* Whether it is empty, and not frozen. */
bool cgroup_is_vacant(int parent_fd, const char *name);

/* These three take in the cgroups below it. The first adds to a growing array. */
void cgroup_list(int parent_fd, const char *name, pid_t **pids);
void cgroup_kill(int parent_fd, const char *name);
/* False while a process is in it. */
bool cgroup_remove(int parent_fd, const char *name);
