/* Carries out instructions to stop and to tear down. */
#pragma once

#include "run/unit.h"

/* Takes every such instruction. */
void stops_carry_out(struct supervisor *supervisor);
/* Kills its processes without waiting for their `shutdown` time. */
void stop_by_force(struct invocation *invocation);
