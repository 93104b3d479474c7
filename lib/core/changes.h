/* What a new plan means for the nodes of the present tree. It changes no node. */
#pragma once

#include "core/state.h"

/* Growing arrays. */
struct changes {
    struct node **outdated; /* they are removed, or must restart because their process would differ */
    struct node **rewired;  /* they may have gained a dependency */
    struct node **retyped;  /* they have another restart type */
};

#define AUTO_CHANGES AUTO(changes_release)

struct changes changes_find(const struct core *core, const struct plan *plan);
void changes_release(struct changes *changes);
