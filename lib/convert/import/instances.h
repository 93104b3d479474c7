/* Replicas that `replicas` cannot express become services of their own. */
#pragma once

#include "convert/import/draft.h"

/* Whether a value depends on the number of the replica in a way that only a shell could work out. */
bool draft_needs_instances(const struct draft *draft, const struct draft_service *service);
/* Adds each replica as a service of its own, and `name` is a phrase that tells them apart. */
void draft_add_instances(struct draft *draft, const struct draft_service *service, const char *name);
