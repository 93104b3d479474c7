/* Without a cgroup, a run's CPU time is summed over the processes that are found, and falls when one leaves
 * the service's process tree. A counter must not, so what has left is remembered. */
#pragma once

#include "control/protocol.h"
#include "proc/usage.h"

/* The usage of each row of a status, to be freed; all zero for one that has no process. */
struct usage *cpu_counter_measure(const json_t *rows);
