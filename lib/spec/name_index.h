/* Numbers names in the order in which they are added, and borrows the strings. A zeroed index is empty.
 *
 * An stb_ds map would do the same, but with one, loading 200,000 services with three edges each took 12%
 * longer (1.83 s against 1.63 s). */
#pragma once

#include <stddef.h>

struct name_index {
    struct name_slot *slots;
    size_t count, capacity; /* the capacity is a power of two */
};

/* The name's number, or -1. */
int name_index_find(const struct name_index *index, const char *name);
/* The same; but if it is -1, the name is added. */
int name_index_add(struct name_index *index, const char *name);
/* Leaves it empty. */
void name_index_release(struct name_index *index);
