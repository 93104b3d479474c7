/* The event loop, and what the supervisor does in each iteration of it before it sleeps. */
#pragma once

#include "run/supervisor.h"

/* Runs the loop until the core has finished and no helper process is left. */
void main_loop_run(struct supervisor *supervisor);
