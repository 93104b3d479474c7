/* Gives the tree the shape of a plan. Nodes keep their identity and their state by name. */
#pragma once

#include "core/state.h"

/* The node's counterpart in the plan: NULL if there is none, or one of another kind. */
const struct entry *entry_in_plan(const struct node *node, const struct plan *plan);
bool survives_reshape(const struct node *node, const struct plan *plan);
/* The nodes that do not survive must be down, unless a deploy keeps them as obsolete. */
void reshape(struct core *core, const struct plan *plan);
/* Adds or removes instances to fit the pool's size, and appends those to `covered`. */
void reshape_pool(struct core *core, struct node *pool, bool may_shrink, struct node ***covered);
