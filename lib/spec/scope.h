/* Substitutes the variables that a value sees, and reports those that are missing. */
#pragma once

#include "spec/reader.h"

/* The substituted text, valid until the next call. NULL after an error, or if scope.skips_variables applies.
 */
const char *read_text(struct reader *reader, const struct key *key, const struct value *value);
/* The variable's value, or NULL. Built-in variables such as COPPICE_SERVICE are not looked up. */
const char *scope_get(const struct reader *reader, const char *name);
/* The same with the built-in ones, as a variable_lookup whose context is the reader. */
const char *scope_look_up(void *context, const char *name);
/* Reports each COPPICE_HOST_ variable in the script that names no service or group, and likewise for ports.
 */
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
