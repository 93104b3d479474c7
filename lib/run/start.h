/* Carries out instructions to start. */
#pragma once

#include "run/supervisor.h"

/* Takes the first instructions, up to `most`, and spawns their processes side by side. Returns how many it
 * took. */
int starts_carry_out(struct supervisor *supervisor, int most);
