/* The order in which services start. Both fields are growing arrays. */
#pragma once

#include "plan/plan.h"

struct start_order {
    /* The nodes of the services and pools as the tree lists them, except that none comes before what it
     * waits for. */
    int *sequence;
    /* From the first wave on, the same nodes: each waits for one of the wave before, and for none later. */
    int **waves;
};

/* Leaves out a pool that has no instance. */
struct start_order start_order_compute(const struct plan *plan);
void start_order_release(struct start_order *start_order);
