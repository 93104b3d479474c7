/* Carries on where a supervisor that was killed left off. */
#pragma once

#include "run/supervisor.h"

/* If services of an earlier supervisor still run, makes the reaper, the config and the core, with those in
 * them. False after explaining in `problem`. */
bool adopt(struct supervisor *supervisor, struct text *problem);
