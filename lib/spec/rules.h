/* Reads `rules`. What their patterns match, and whether they hold, is for lib/review. */
#pragma once

#include "spec/reader.h"

/* Appends to a growing array. `list` may be NULL. */
void read_rules(struct reader *reader, const struct value *list, struct rule **rules);
