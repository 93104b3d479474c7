/* Which services `up` and a reload choose to run. Those with `covered` append to it the nodes that must take
 * a turn. */
#pragma once

#include "core/state.h"

/* Naming a service to `up` overrides, once, a hold that an earlier supervisor was keeping. */
void selection_release_named(struct core *core, struct node ***covered);
/* Before a boot selects anything: marks the tasks that an earlier supervisor had, unless `up` asks for them.
 */
void selection_mark_leftovers(struct core *core);
/* Selects what is named, or else autostarts, and all that is needed by what is selected. */
void selection_extend(struct core *core, struct node ***covered);

/* Holds those, among `covered` and `others`, that now depend on a service that `stop` holds. */
void selection_hold_dependents_of_held(struct core *core, struct node **others, struct node ***covered);

/* Marks what these selected nodes need. A manual job that nothing needs is a task. */
void selection_mark_needed(struct node **selected);
/* The same from scratch, for the whole tree. */
void selection_recount_needed(struct core *core);
/* The holds on what `up` named were released by an earlier boot, and later ones stand. */
void selection_keep_holds(struct core *core);
