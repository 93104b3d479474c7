/* The stages of the stack as a whole: boot, completion and the end of a shutdown. */
#pragma once

#include "core/saved.h"
#include "core/state.h"

void lifecycle_review(struct core *core);
/* A reload has replaced the plan. */
void lifecycle_follow_plan(struct core *core);
/* For a stack that has booted under the program before this one. */
void lifecycle_carry_on(struct core *core, const struct boot_options *options, struct live_core live);
