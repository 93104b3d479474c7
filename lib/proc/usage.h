/* What a running service costs, as its viewers measure it, and whether that is past its limit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct usage {
    uint64_t cpu_microseconds; /* user and system, of this run */
    uint64_t memory_bytes;     /* the sum of its processes' resident sets */
    int processes;
};

/* Of everything in the `cgroup` folder or, if that is NULL, empty or unreadable, of `pid` and its
 * descendants. False if no process is found. */
bool usage_measure(const char *cgroup, pid_t pid, struct usage *out);
/* Whether the processes in this growing array hold more memory. A page that they share counts once, and one
 * of a file does not count. */
bool usage_exceeds(const pid_t *pids, uint64_t memory_bytes);
