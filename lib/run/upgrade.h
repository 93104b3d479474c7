/* The old program's side of an upgrade: it has the new one check the state in a child, waits for a moment at
 * which all can be carried over, and executes it. The new one's side is run_take_over. */
#pragma once

#include "run/request.h"

void upgrade_serve(const struct control_request *request);
/* Call it when an iteration's instructions have been carried out. It may not return. */
void upgrade_end_iteration(struct supervisor *supervisor);
