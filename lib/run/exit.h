/* The end of an invocation: tells the core once nothing of it is left, reports how it ended, and frees it. */
#pragma once

#include "run/invocation.h"

/* Has the end of its processes lead here. */
void exit_attach(struct invocation *invocation);
/* The callback of its terminal's relay. */
void exit_on_relay_end(void *context, int status);
/* Call it whenever one of its processes has ended. This may free the invocation. */
void exit_if_all_gone(struct invocation *invocation);
/* For one that never got a process: because of `problem` or, if that is NULL, because it had nothing to do.
 */
void exit_without_process(struct invocation *invocation, const char *problem);
