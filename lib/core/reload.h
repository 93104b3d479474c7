/* A reload stops what has changed in the order of the old graph, reshapes the tree, and then starts what is
 * due in the order of the new one. A boot is a reload in which everything is new. */
#pragma once

#include "core/state.h"

/* `request` is NULL for a boot. */
void reload_begin(struct core *core, struct request *request, const struct plan *plan);
/* Takes the second half, once the stops are over. True if it has. */
bool reload_review(struct core *core);
/* Drops a reload that has not yet reshaped the tree. Its request stays open. */
void reload_abandon(struct core *core);
