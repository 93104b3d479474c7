/* The order of an update, which follows the graph. */
#pragma once

#include "core/node_set.h"

/* For each of the nodes, the most members of `counted` in any chain of what it waits for. Returns a growing
 * array. */
unsigned *depths_among(struct node **nodes, const struct node_set *counted);
