/* Lets a node take the turns that are due, as far as the others allow. */
#pragma once

#include "core/state.h"

void advance(struct core *core, struct node *node);
