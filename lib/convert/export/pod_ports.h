/* The ports of a service, as the cluster must know them before anything runs. */
#pragma once

#include "convert/export/definitions.h"

struct port {
    int number;
    const char *name;                /* or NULL */
    const struct value *on_loopback; /* what says that it is bound to loopback, or NULL */
};

/* Those of its first `instances` instances that a manifest can show, each once and in ascending order, as a
 * growing array. */
struct port *ports_of(const struct definitions *definitions, int entry, int instances, struct diag *diag);
/* The item with this number, or NULL. */
const struct port *ports_find(const struct port *ports, int number);

/* Whether the pod's file must have the number of this item of `ports` or `listen` in place of `auto`. Where
 * each of several instances has its own, one number cannot say that, so the pod chooses. */
static inline bool port_is_pinned(const struct service *service, const struct endpoint *endpoint,
                                  int instances)
{
    return endpoint->is_automatic && !(endpoint->is_per_instance && (instances > 1 || service->is_template));
}
