/* Deletes log files that are past their `max_age`, and the oldest of services that have gone. It sets no
 * timer, and works only when the supervisor is awake anyway. */
#pragma once

#include "run/supervisor.h"

/* After the config has changed. */
void retention_configure(struct supervisor *supervisor);
void retention_forget(struct supervisor *supervisor, const struct node *node);
void retention_end_iteration(struct supervisor *supervisor);
