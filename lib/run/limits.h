/* Enforces a service's `limits` of memory, cpu and tasks: by its cgroup where the controllers are delegated.
 * Elsewhere its memory is watched, and the other two are warned of. */
#pragma once

#include "control/handover.h"
#include "run/invocation.h"

#include <jansson.h>

struct cgroup_limits limits_of(const struct service *service);

/* Before the process exists. */
void limits_prepare(struct invocation *invocation, struct launch *launch);
/* The process exists. */
void limits_follow_start(struct invocation *invocation);
/* To every process that runs: after adoption, and when definitions have changed. */
void limits_apply(struct supervisor *supervisor);
/* Once the processes have been carried over. */
void limits_carry(struct supervisor *supervisor, struct handover stack);
/* Adds the keys of a row of `status`. `invocation` may be NULL. */
void limits_describe(const struct service *service, const struct invocation *invocation, json_t *row);
void limits_close(struct supervisor *supervisor);
