/* The transactions that restart nodes, or leave them down. */
#pragma once

#include "core/reach.h"

/* A supervisor's restart of a child, and of whatever `follow` leads to. */
void restart_by_supervisor(struct core *core, struct node *child, unsigned follow);
/* Records a supervisor that has ended as wanted, although it cannot be restarted now, so that whoever adopts
 * the stack starts it. */
void restart_later(struct core *core, struct node *node);
/* For a request: wants the services, and whatever is up and depends on them or shares their state. Appends
 * all that the transaction must cover to `covered`. */
void want_with_dependents(struct core *core, struct node **services, struct node ***covered);
/* Begins a transaction over those that leave, and another over the rest, so that a slow stop holds back no
 * start. */
void begin_starts(struct core *core, struct node **due);
/* Wants nothing of a subtree any more. Its added children leave. */
void take_down(struct core *core, struct node *top);
