/* The pairs of a map that is being put together, found by key in constant time. A zeroed set is empty. */
#pragma once

#include "spec/name_index.h"
#include "spec/value.h"

struct pair_set {
    struct pair *pairs;      /* a growing array */
    struct name_index index; /* only once there are many */
};

/* The index of the pair with this key. If there is none, `pair` is added, and the result is -1. */
ptrdiff_t pair_set_add(struct pair_set *set, const struct pair *pair);
/* Moves the pairs to the arena as those of `map`, and leaves the set empty. */
void pair_set_take(struct pair_set *set, struct value *map, struct arena *arena);
void pair_set_release(struct pair_set *set);
