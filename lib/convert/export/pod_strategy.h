/* How a Deployment replaces its pods, from the `update` of their services. */
#pragma once

#include "convert/export/pods.h"

struct pod_strategy {
    enum pod_order {
        PODS_RECREATE,
        PODS_ROLL, /* as Kubernetes sees fit */
        PODS_STOP_FIRST,
        PODS_START_FIRST,
    } order;
    millis monitor;
};

/* Warns if it cannot follow a `start_first`. */
struct pod_strategy pod_strategy_of(const struct cluster *cluster, const struct pod *pod);
