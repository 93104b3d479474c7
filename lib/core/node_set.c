#include "core/node_set.h"

#include <stdlib.h>

enum { FIRST_SLOT_BITS = 4 };

/* The slot that holds the node, or else the empty one where it belongs. */
static unsigned *slot_of(const struct node_set *set, const struct node *node)
{
    const uint32_t golden_ratio = 0x9e3779b9, mask = (1U << set->slot_bits) - 1;
    uint32_t slot = node->index * golden_ratio >> (32 - set->slot_bits);
    while (set->slots[slot] && set->nodes[set->slots[slot] - 1] != node)
        slot = (slot + 1) & mask;
    return &set->slots[slot];
}

static void grow(struct node_set *set)
{
    free(set->slots);
    set->slot_bits = set->slot_bits ? set->slot_bits + 2 : FIRST_SLOT_BITS;
    set->slots = xcalloc((size_t)1 << set->slot_bits, sizeof *set->slots);
    EACH (node, set->nodes)
        *slot_of(set, node) = node_index + 1;
}

bool node_set_add(struct node_set *set, struct node *node)
{
    if (2 * (arrlenu(set->nodes) + 1) > (size_t)1 << set->slot_bits)
        grow(set);
    unsigned *slot = slot_of(set, node);
    if (*slot)
        return false;
    arrput(set->nodes, node);
    *slot = arrlenu(set->nodes);
    return true;
}

ptrdiff_t node_set_find(const struct node_set *set, const struct node *node)
{
    return node && set->slots ? (ptrdiff_t)*slot_of(set, node) - 1 : -1;
}

void node_set_release(struct node_set *set)
{
    arrfree(set->nodes);
    free(set->slots);
    *set = (struct node_set){0};
}
