#include "spec/value.h"

#include <string.h>

#include "spec/pair_set.h"

const struct value *value_find(const struct value *map, const char *key)
{
    for (size_t i = 0; map && map->kind == VALUE_MAP && i < map->count; i++)
        if (strcmp(map->pairs[i].key.text, key) == 0)
            return &map->pairs[i].value;
    return NULL;
}

bool value_has_variables(const struct value *value)
{
    if (!value || value_is_scalar(value))
        return value && strstr(value->text, "${");
    for (size_t i = 0; i < value->count; i++)
        if (value_has_variables(value->kind == VALUE_MAP ? &value->pairs[i].value : &value->items[i]))
            return true;
    return false;
}

struct value value_overlay(const struct value *lower, const struct value *upper, struct arena *arena)
{
    if (lower->kind != VALUE_MAP || upper->kind != VALUE_MAP)
        return *upper;

    AUTO(pair_set_release) struct pair_set set = {0};
    for (size_t i = 0; i < lower->count; i++)
        pair_set_add(&set, &lower->pairs[i]);
    for (size_t i = 0; i < upper->count; i++) {
        ptrdiff_t below = pair_set_add(&set, &upper->pairs[i]);
        if (below >= 0)
            set.pairs[below].value = value_overlay(&set.pairs[below].value, &upper->pairs[i].value, arena);
    }
    struct value merged = *lower;
    pair_set_take(&set, &merged, arena);
    return merged;
}

struct value value_copy(const struct value *value, struct arena *arena)
{
    struct value copy = *value;
    if (value->kind == VALUE_LIST) {
        struct value *items = ARENA_NEW(arena, struct value, value->count);
        for (size_t i = 0; i < value->count; i++)
            items[i] = value_copy(&value->items[i], arena);
        copy.items = items;
    } else if (value->kind == VALUE_MAP) {
        struct pair *pairs = ARENA_NEW(arena, struct pair, value->count);
        for (size_t i = 0; i < value->count; i++)
            pairs[i] = (struct pair){value_copy(&value->pairs[i].key, arena),
                                     value_copy(&value->pairs[i].value, arena)};
        copy.pairs = pairs;
    } else {
        copy.text = arena_strndup(arena, value->text, value->count);
    }
    return copy;
}

const char *value_describe_kind(const struct value *value)
{
    if (value_is_scalar(value))
        return *value->text ? "text" : "empty";
    return value->kind == VALUE_LIST ? "a list" : "a map";
}
