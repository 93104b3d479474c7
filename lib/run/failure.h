/* The one way in which an end that nobody asked for reaches the core, the events and the incidents. */
#pragma once

#include "base/event_kind.h"
#include "run/unit.h"

#include <jansson.h>

/* Tells the core that it has failed, though a process may be left, and reports that as an event of this kind.
 * The unit's last exit must say how. Takes over `details`, which may be NULL. */
void failure_of_process(struct invocation *invocation, enum event_kind kind, json_t *details);

/* For an exit, whose words depend on the verdict: the first tells the core, and the second reports. */
enum verdict failure_tell_exit(struct invocation *invocation, enum exit_reason reason);
void failure_report_exit(struct invocation *invocation, enum exit_reason reason, enum verdict verdict,
                         enum event_kind kind, json_t *details);
