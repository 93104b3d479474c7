/* A set of nodes, in the order in which they were added. It must not outlive a call of core_next_action that
 * returns false, which renumbers the nodes. A zeroed set is empty. */
#pragma once

#include "base/containers.h"
#include "core/node.h"

struct node_set {
    struct node **nodes; /* a growing array */
    unsigned *slots;     /* a hash table of positions in `nodes`, plus one */
    unsigned slot_bits;
};

#define AUTO_SET AUTO(node_set_release)

/* True if the node is new to the set. */
bool node_set_add(struct node_set *set, struct node *node);
/* Its position in `nodes`, or -1. The node may be NULL. */
ptrdiff_t node_set_find(const struct node_set *set, const struct node *node);
void node_set_release(struct node_set *set);

static inline bool node_set_has(const struct node_set *set, const struct node *node)
{
    return node_set_find(set, node) >= 0;
}
