/* Control groups, version 2, as containment: nothing can leave one. For limits, see controllers.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The folder for a cgroup below the caller's own, to be freed; NULL if the caller may not put processes
 * there. */
char *cgroup_choose(const char *name);
/* Whether it exists, but the caller may start no process in it from the cgroup where it is now. */
bool cgroup_is_closed_to_caller(const char *folder);

/* Whether it is empty, and not frozen. */
bool cgroup_is_vacant(int parent_fd, const char *name);

/* A cgroup serves one run after another, and the kernel cannot reset its CPU time. So the time at the start
 * of a run is noted on the cgroup itself, where every reader and every later supervisor finds it. */
void cgroup_restart_cpu_time(int cgroup_fd);
/* User and system time since then, or since it was made. False if it cannot be read. */
bool cgroup_read_cpu_time(int cgroup_fd, uint64_t *microseconds);

typedef void cgroup_visitor(int parent_fd, const char *name, pid_t **pids);
/* Visits those directly below it. */
void cgroup_each_below(int parent_fd, const char *name, cgroup_visitor *visit, pid_t **pids);

/* These three take in the cgroups below it. The first adds to a growing array. */
void cgroup_list(int parent_fd, const char *name, pid_t **pids);
void cgroup_kill(int parent_fd, const char *name);
/* False while a process is in it. */
bool cgroup_remove(int parent_fd, const char *name);
