/* Which services `up` and a reload choose to run. Both append the nodes that must take a turn to `covered`.
 */
#pragma once

#include "core/state.h"

/* Naming a service to `up` overrides, once, a hold that an earlier supervisor was keeping. */
void selection_release_named(struct core *core, struct node ***covered);
/* Selects what is named, or else autostarts, and all that is needed by what is selected. */
void selection_extend(struct core *core, struct node ***covered);

/* Marks what these selected nodes need. A manual job that nothing needs is a task. */
void selection_mark_needed(struct node **selected);
/* The same from scratch, for the whole tree. */
void selection_recount_needed(struct core *core);
