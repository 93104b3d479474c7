#include "spec/pair_set.h"

#include <string.h>

#include "base/containers.h"

enum { MAX_WITHOUT_INDEX = 24 };

static ptrdiff_t search(const struct pair_set *set, const struct value *key)
{
    for (ptrdiff_t i = 0; i < arrlen(set->pairs); i++)
        if (set->pairs[i].key.count == key->count && strcmp(set->pairs[i].key.text, key->text) == 0)
            return i;
    return -1;
}

ptrdiff_t pair_set_add(struct pair_set *set, const struct pair *pair)
{
    ptrdiff_t found =
        set->index.count ? name_index_add(&set->index, pair->key.text) : search(set, &pair->key);
    if (found >= 0)
        return found;
    arrput(set->pairs, *pair);
    while (arrlen(set->pairs) > MAX_WITHOUT_INDEX && set->index.count < arrlenu(set->pairs))
        name_index_add(&set->index, set->pairs[set->index.count].key.text);
    return -1;
}

void pair_set_take(struct pair_set *set, struct value *map, struct arena *arena)
{
    map->count = (uint32_t)arrlen(set->pairs);
    map->pairs = arena_copy(arena, set->pairs, map->count * sizeof *set->pairs);
    ARRAY_CLEAR(set->pairs);
    name_index_release(&set->index);
}

void pair_set_release(struct pair_set *set)
{
    arrfree(set->pairs);
    name_index_release(&set->index);
}
