/* A stack as one file: includes, overlays and `defaults` applied, variables filled in and paths absolute. A
 * variable that coppice sets, such as COPPICE_REPLICA, stays as it is written. */
#pragma once

#include <jansson.h>

#include "spec/inputs.h"

#define RESOLVED_MASK "********"

/* Unless `shows_secrets`, RESOLVED_MASK stands for all that came from the environment or a dotenv file. NULL
 * if the stack does not load. */
json_t *resolved_stack(struct inputs *inputs, bool shows_secrets);
