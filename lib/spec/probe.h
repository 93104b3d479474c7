/* The values of `ready` and `health`. */
#pragma once

#include "spec/reader.h"

/* HOST or [ADDRESS], then an optional :PORT. */
bool parse_authority(const char *text, struct probe_spec *probe, struct arena *arena);
bool read_address(struct reader *reader, const struct key *key, const struct value *value,
                  struct probe_spec *probe);
bool read_url(struct reader *reader, const struct key *key, const struct value *value,
              struct probe_spec *probe);
bool read_pattern(struct reader *reader, const struct key *key, const struct value *value, const char **out);
/* Exactly one of the keys must say what kind of probe it is. */
bool read_probe_kind(struct reader *reader, const struct table *table, const struct value *map,
                     const struct value *const *given, struct probe_spec *probe);
