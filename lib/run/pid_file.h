/* Finding the main process of a service that puts itself in the background. */
#pragma once

#include "run/unit.h"

/* For a starting invocation. If it has a `pid_file`, waits until its command has exited 0 and that file names
 * one of its processes, which becomes the main one. `on_ready` gets the invocation. */
void pid_file_await(struct invocation *invocation, void (*on_ready)(void *invocation));
/* For when all else says that it is ready. True if the wait goes on, and then `on_ready` ends it. */
bool pid_file_defers_ready(struct invocation *invocation);
void pid_file_cancel(struct invocation *invocation);
/* Appends what is awaited, unless the result is false. */
bool pid_file_describe(const struct invocation *invocation, struct text *out);
