/* The stages of the stack as a whole: boot, completion and the end of a shutdown. */
#pragma once

#include "core/state.h"

void lifecycle_review(struct core *core);
/* A reload has replaced the plan. */
void lifecycle_follow_plan(struct core *core);
