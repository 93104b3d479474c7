/* A reload stops what has changed in the order of the old graph, reshapes the tree, and then starts what is
 * due in the order of the new one. A boot is a reload in which everything is new. A deploy comes before those
 * three steps, and leaves them only what it has found obsolete. */
#pragma once

#include "core/state.h"

/* `request` is NULL for a boot. */
void reload_begin(struct core *core, struct request *request, const struct plan *plan);
/* Takes it as far as it can go for now. True if it has ended. */
bool reload_review(struct core *core);
/* Drops the reload, and any that was to follow it. Their requests stay open. */
void reload_abandon(struct core *core);
