/* Takes the core's actions to the modules that carry them out or report them. */
#pragma once

#include "run/supervisor.h"

/* The supervisor's `dispatch` callback. */
void dispatch_actions(struct supervisor *supervisor);
/* Applies what the config says of the supervisor itself. */
void dispatch_config(struct supervisor *supervisor);
