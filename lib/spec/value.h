/* A node of a YAML document, with its position in the file. */
#pragma once

#include "base/arena.h"
#include "base/diag.h"

/* Nothing, `~` or `null`, without quotes, is VALUE_NULL; it has its text as typed, like any scalar. */
enum value_kind { VALUE_NULL, VALUE_SCALAR, VALUE_LIST, VALUE_MAP };

/* How a Compose file says that a value is removed, or replaced without merging. */
enum value_tag { TAG_NONE, TAG_RESET, TAG_OVERRIDE };

struct value {
    struct position at;
    union {
        const char *text;          /* it contains no NUL */
        const struct value *items; /* of a list */
        const struct pair *pairs;  /* of a map, each key once, in file order */
    };
    uint32_t count; /* of bytes, items or pairs */
    enum value_kind kind : 8;
    bool defines_anchor;
    enum value_tag tag : 8;
};

struct pair {
    struct value key, value; /* the key is a scalar */
};

static inline bool value_is_scalar(const struct value *value)
{
    return value->kind == VALUE_NULL || value->kind == VALUE_SCALAR;
}

/* Whether a key has a value: one that is left empty, or null, has its default. */
static inline bool value_is_given(const struct value *value)
{
    return value && value->kind != VALUE_NULL;
}

/* A list of one may be written as a scalar: these two read anything but a list as a list of itself. */
static inline size_t value_item_count(const struct value *value)
{
    return value->kind == VALUE_LIST ? value->count : 1;
}

static inline const struct value *value_item(const struct value *value, size_t index)
{
    return value->kind == VALUE_LIST ? &value->items[index] : value;
}

/* NULL if there is no such key, or if `map` is NULL or no map. It searches from the start. */
const struct value *value_find(const struct value *map, const char *key);

/* Whether there is a `${` anywhere in it. `value` may be NULL. */
bool value_has_variables(const struct value *value);

/* Two maps merge, key by key; otherwise the upper value replaces the lower. */
struct value value_overlay(const struct value *lower, const struct value *upper, struct arena *arena);

/* A copy of the whole subtree, whose positions still borrow their file names. */
struct value value_copy(const struct value *value, struct arena *arena);

/* For messages: "text", "empty", "a list" or "a map". */
const char *value_describe_kind(const struct value *value);
