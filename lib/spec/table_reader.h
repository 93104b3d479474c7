/* Reads a map by its table of keys, and each value by the type of its key. */
#pragma once

#include "spec/reader.h"

/* Sets `given`, which comes zeroed, for each key of the table that the map has, and reports other keys and
 * missing ones. `owner` is the name of the service or group that the map defines, or NULL. */
bool read_keys(struct reader *reader, const struct table *table, const struct value *owner,
               const struct value *map, bool is_defaults, const struct value **given);
/* Reads one key's value into its member of `fields`. `value` may be NULL. */
bool read_value(struct reader *reader, const struct key *key, const struct value *value, void *fields);
/* Both of those, for every key. */
bool read_map(struct reader *reader, const struct table *table, const struct value *owner,
              const struct value *map, void *fields);
