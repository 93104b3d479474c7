/* A scalar is read by the type that its key wants, whatever YAML would make of it. */
#pragma once

#include "spec/reader.h"

bool read_number(struct reader *reader, const struct key *key, const struct value *value, int64_t *out);
bool read_path(struct reader *reader, const struct key *key, const struct value *value, const char **out);
bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *out);
bool parse_boolean(const char *text, int64_t *out);
/* `text`, which is what the value gives, as an absolute path in the reader's arena. */
const char *path_from_value(struct reader *reader, const struct value *value, const char *text);
