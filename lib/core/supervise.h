/* What a supervisor does when a child goes down: OTP's rules. */
#pragma once

#include "core/state.h"

bool calls_for_restart(const struct node *node, enum exit_reason reason);

void supervise_exit(struct core *core, struct node *node, enum exit_reason reason);
void supervise_failed_start(struct core *core, struct node *node);
/* The node's cooldown is over. */
void supervise_cooled(struct core *core, struct node *node);
/* All below a terminating supervisor has stopped, so its own supervisor now sees its exit. */
void supervise_terminated(struct core *core, struct node *supervisor);
