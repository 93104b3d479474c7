/* How a status is shown to people, by top and in the dashboard. */
#pragma once

#include "control/protocol.h"

/* An object with a state for each service and supervisor. The status calls a supervisor "running" while it is
 * alive, and periodic work while it is scheduled, which would hide what is wrong with them; see docs/web.md.
 */
json_t *shown_states(const json_t *status);

/* Adds the row's part in an update, in words; nothing if it has none. */
void shown_update(struct text *out, const json_t *row);
