/* An incident is a failure with all that the core does for that cause, until all of it is back. A service
 * that fails again within its `reset_after` continues its incident. */
#pragma once

#include "run/unit.h"

/* Takes up those that an earlier supervisor left open. The core must have been restored, or be new. */
void incidents_resume(struct supervisor *supervisor);
/* Whether a failure could continue the incident of this cause. */
bool incidents_has(struct supervisor *supervisor, cause_id cause);
size_t incidents_count_open(const struct supervisor *supervisor);
/* Begins or continues the incident of its cause. The failure's event must have been reported. */
void incidents_note_failure(struct invocation *invocation);
/* The failure of this node has ended a deploy. */
void incidents_note_rollback(struct supervisor *supervisor, const struct node *culprit);
void incidents_follow(struct supervisor *supervisor, const struct action *action);
/* Ends those that are over, and writes what has changed. */
void incidents_end_iteration(struct supervisor *supervisor);
/* The tree must still be there. */
void incidents_close(struct supervisor *supervisor);
