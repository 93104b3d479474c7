/* Replicas that `replicas` cannot express become services of their own. */
#pragma once

#include "convert/import/model.h"

/* Whether a value depends on the number of the replica in a way that only a shell could work out. */
bool instances_needed(const struct model *model, const struct model_service *service);
/* Adds each replica as a service of its own, and `name` is a template string that tells them apart. */
void instances_add(struct model *model, const struct model_service *service, const char *name);
