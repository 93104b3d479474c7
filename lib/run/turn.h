/* The event loop, and what the supervisor does in each turn of it before it sleeps. */
#pragma once

#include "run/supervisor.h"

/* Runs the loop until the core has finished and no helper process is left. */
void turns_run(struct supervisor *supervisor);
