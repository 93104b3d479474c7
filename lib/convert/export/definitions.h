/* The definitions before substitution, and the variables that they take from outside the file. */
#pragma once

#include "convert/export/export.h"

struct variable {
    const char *key; /* its name */
    struct position at;
    bool is_required; /* a reference has no default, and only the environment sets it here */
    bool is_set;      /* in this environment */
    bool is_implied;  /* by an edge, and never mentioned */
};

struct definitions {
    const struct spec *spec;
    const struct value **documents, **defaults; /* by file; `defaults` may be NULL */
    const struct pair **of_entry;
    int *file_of; /* by entry: its paths start at that file's folder, even where an overlay wrote them */
    const struct value *unmoved; /* an overlay's path for which that could not be arranged, or NULL */
    struct arena *arena;
};

struct definitions definitions_index(const struct export_source *source, struct arena *arena);

/* The service's own value for a key, or else that of `defaults`, or NULL. */
const struct value *definitions_key(const struct definitions *definitions, int entry, const char *key);

/* Adds to a string map the variables that an entry reads and does not set, coppice's own included. With an
 * entry of UNSET, those that the top-level keys read. Left out are those that every machine sets for itself,
 * and those that a shell command reads but this environment does not have. */
void definitions_add_variables(const struct definitions *definitions, int entry, struct variable **variables);

/* Whether a value of this service, once substituted, would show something from outside the file. */
bool definitions_uses_outside_value(const struct definitions *definitions, int entry,
                                    const struct value *value);

/* An item of `env_file`, which may be a map: its path. */
const struct value *env_file_path(const struct value *item);
/* Whether such an item has this boolean key, written as `wanted`. */
bool env_file_has(const struct value *item, const char *key, bool wanted);

bool variable_is_builtin(const char *name);

static inline size_t list_length(const struct value *list)
{
    return value_is_given(list) ? value_item_count(list) : 0;
}

static inline bool key_is_ignored(const struct pair *pair)
{
    return pair->key.text[0] == 'x' && pair->key.text[1] == '-';
}
