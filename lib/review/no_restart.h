/* The note of `check` about edges with `restart: false`. */
#pragma once

#include "plan/plan.h"

/* Notes each such edge whose dependent restarts with the dependency all the same. It forecasts a crash of
 * each dependency, so the plan must be small enough for a ranking. */
void review_no_restart_edges(const struct plan *plan, struct diag *diag);
