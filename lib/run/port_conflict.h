/* Keeps a service from being taken for ready because another program answers on its port. */
#pragma once

#include "run/unit.h"

/* Before it starts, or on its adoption. Warns of whoever else has one of its `ports`, or its probe's. False,
 * with the reason in `problem`, if it is about to start and another stack has one of its `ports`. */
bool port_conflict_check(struct invocation *invocation, struct text *problem);
/* Whether its probe would still reach a listener that is older than it and outside this stack. That counts
 * after a while, since a service that has stayed up for so long may only stand in for that listener. */
bool port_conflict_delays_probe(struct invocation *invocation);
