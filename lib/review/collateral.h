/* Words about collateral restarts: those of services that do not depend on the one that has crashed. */
#pragma once

#include "core/node.h"

/* Notes the worst restarts that only the default `restart_scope` causes, and each edge with `restart: false`
 * whose service restarts all the same. */
void collateral_review(const struct plan *plan, struct diag *diag);

/* The line that would keep this supervisor's strategy from taking a child's siblings. NULL for shared state,
 * whose whole purpose that is. */
const char *collateral_remedy(const struct node *supervisor, struct arena *arena);
