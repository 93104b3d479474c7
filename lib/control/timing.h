/* How long the last boot took, from a stack's events. */
#pragma once

#include "control/protocol.h"

/* {"total_ms", "critical_path", "services": [{"name", "started_ms", "ready_ms"}…]}, in the order of their
 * starts. Times count from the start of the supervisor, and `ready_ms` is null for a service that did not
 * become ready. NULL if the events have no boot that has ended.
 *
 * `edges` is a list of {"from", "to"}: `from` waits for `to`. A name that has no events, such as a group's,
 * stands for all that it waits for. */
json_t *timing_of_last_boot(const char *state_folder, const json_t *edges);
