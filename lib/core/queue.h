/* The core's two queues: nodes that may be able to move, and actions for the driver. */
#pragma once

#include "core/state.h"

/* Call it when a node has changed, or may be free to move. Before core_next_action returns false, the core
 * will call `advance` on the node and emit ACTION_SAVE for it. */
void enqueue(struct core *core, struct node *node);
/* NULL when the queue is empty. */
struct node *dequeue(struct core *core);

void emit(struct core *core, struct action action);
/* False when there is none. */
bool take_action(struct core *core, struct action *out);
