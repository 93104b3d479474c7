/* The limits of memory, cpu and tasks for the descendants of a subreaper that is no supervisor. As for a
 * service, a cgroup enforces them where the controllers are delegated, and elsewhere memory is watched. What
 * goes wrong is said on standard error. */
#pragma once

#include "base/quantity.h"
#include "proc/controllers.h"

struct foreground_limits {
    /* For its owner to set. */
    struct cgroup_limits wanted;
    int stop_signal;
    millis stop_timeout;

    char *cgroup; /* or NULL */
    bool watches_memory, is_exceeded;
    millis due; /* the next measurement or, once it is exceeded, the kill */
};

/* See controllers_enable for `companion`. */
void foreground_limits_open(struct foreground_limits *limits, pid_t companion);
/* In the child, before it executes the program. */
bool foreground_limits_enter(const struct foreground_limits *limits);
/* Stops the program if it is past a limit. Returns the milliseconds until the next call is due, or -1. */
int foreground_limits_watch(struct foreground_limits *limits, pid_t program);
/* When no descendant is left. */
void foreground_limits_close(struct foreground_limits *limits);
