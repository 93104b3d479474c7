/* Walks of the graph and the tree, which find whom a transaction covers. They change no node. */
#pragma once

#include "core/node_set.h"
#include "core/state.h"

enum follow {
    FOLLOW_DEPENDENTS = 1 << 0,
    FOLLOW_SHARING = 1 << 1,
    FOLLOW_STRATEGIES = 1 << 2,   /* of the dependents' supervisors */
    FOLLOW_OWN_STRATEGY = 1 << 3, /* of the first node's supervisor */

    FOLLOW_WITHOUT_SIBLINGS = FOLLOW_DEPENDENTS | FOLLOW_STRATEGIES,
    FOLLOW_AS_CRASH = FOLLOW_WITHOUT_SIBLINGS | FOLLOW_OWN_STRATEGY,
    FOLLOW_AS_REQUEST = FOLLOW_DEPENDENTS | FOLLOW_SHARING,
};

struct reach {
    struct node_set set;
    struct why *why; /* one for each node of the set */
};

#define AUTO_REACH AUTO(reach_release)

/* The seeds, all below them, and whatever `follow` leads to from there. */
struct reach reach_from(struct node **seeds, enum why_kind kind, unsigned follow);
struct reach reach_from_one(struct node *seed, enum why_kind kind, unsigned follow);
void reach_release(struct reach *reach);
/* Emits ACTION_COVERED for each service. */
void reach_announce(struct core *core, const struct reach *reach);

/* The seeds and all that they need in order to start. */
struct node_set reach_needs(struct node **seeds);
/* All that must stay down because of what `stop` has named, in the domains of these nodes. */
struct reach reach_held(struct node **nodes);
