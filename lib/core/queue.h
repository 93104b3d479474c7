/* The core's two queues: nodes that may be able to move, and actions for the driver. */
#pragma once

#include "core/state.h"

/* Has the node examined, and saved, before the core next comes to rest. */
void enqueue(struct core *core, struct node *node);
/* NULL when the queue is empty. */
struct node *dequeue(struct core *core);

void emit(struct core *core, struct action action);
/* False when there is none. */
bool take_action(struct core *core, struct action *out);
