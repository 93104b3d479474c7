/* The nodes that wait for a time. A node has one timer. */
#pragma once

#include "core/state.h"

/* Replaces any timer that it has. */
void node_timer_set(struct core *core, struct node *node, enum timer_kind kind, millis deadline);
void node_timer_cancel(struct core *core, struct node *node);
/* The node whose timer expires first, or NULL. */
struct node *node_timers_first(const struct core *core);
