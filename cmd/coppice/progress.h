/* Prints the steps of an update on standard error, from the stack's events. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "control/protocol.h"

/* A zeroed one is new. Until an update begins, it prints only the jobs that `creates` skips. */
struct progress {
    json_t *names;              /* as keys: the services that the update concerns */
    struct sigaction interrupt; /* as it was before there were any */
};

#define AUTO_PROGRESS AUTO(progress_release)

/* True if it has printed the event. */
bool progress_show(struct progress *progress, const json_t *event);
void progress_release(struct progress *progress);
