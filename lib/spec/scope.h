/* Substitutes the variables that a value sees, and reports those that are missing. */
#pragma once

#include "spec/reader.h"

/* A scalar once it is substituted, until the next call. NULL after a fault, or if the scope is unknown. */
const char *read_text(struct reader *reader, const struct key *key, const struct value *value);
/* From the layers of the environment alone. */
const char *scope_get(const struct reader *reader, const char *name);
bool scope_check_script(struct reader *reader, const struct value *script);

/* The number of variables in an `env`, which is a map or a list. */
static inline size_t env_item_count(const struct value *env)
{
    return env->kind == VALUE_MAP ? env->count : value_item_count(env);
}

/* A key of the map, or an item of the list: either starts with the variable's name. */
static inline const struct value *env_item(const struct value *env, size_t index)
{
    return env->kind == VALUE_MAP ? &env->pairs[index].key : value_item(env, index);
}
