/* Warnings about what is legal in a file, but probably a mistake. */
#pragma once

#include "plan/plan.h"

/* Warns of a dependency that has no readiness check or is temporary, of a restart limit that cannot be
 * reached, and of a port that is claimed twice. */
void plan_lint(const struct plan *plan, struct diag *diag);

/* host_check_service, for every service. */
void plan_lint_host(const struct plan *plan, struct diag *diag);
