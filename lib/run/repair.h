/* Makes the state folder again, or what is missing of it, when it has been deleted or replaced under a
 * running stack. */
#pragma once

#include "run/unit.h"

/* Begins to watch the folder. The store and the server must be open. */
void repair_open(struct supervisor *supervisor);
/* The socket of control/guard.h, or -1. */
int repair_guard(const struct supervisor *supervisor);
void repair_close(struct supervisor *supervisor);

/* After a failed start: true if the folder or the slot's pipe needed a repair, so that the failure was not
 * the service's. */
bool repair_for_start(struct slot *slot);
/* Opens the pipe that an adopted process writes to, even if that has lost its name. `pid` is 0 if it has
 * gone. */
void repair_adopt_output(struct invocation *invocation, pid_t pid);
