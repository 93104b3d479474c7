/* Whether a file's `rules` hold. */
#pragma once

#include "plan/plan.h"

/* Reports, at the line of its rule, each breach and each pattern that matches nothing. However many rules
 * there are, the crash of each service is forecast at most twice, and once more for a breach that is shown.
 */
void rules_check(const struct plan *plan, enum severity severity, struct diag *diag);
