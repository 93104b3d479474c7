/* What a pod asks of its node, from the `limits` of its services. */
#pragma once

#include "convert/export/pods.h"

/* Each is 0 if there is none. There is a limit only if every service has one. */
struct resource {
    int64_t request, limit;
};

struct pod_resources {
    struct resource memory, millicores;
};

/* Warns of the limits that nothing in the pod will enforce. */
struct pod_resources pod_resources_of(const struct cluster *cluster, const struct pod *pod);
