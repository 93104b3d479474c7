#pragma once

#include "base/text.h"

struct escape {
    char character; /* 0 ends a list */
    const char *replacement;
};

/* Appends the string, with each listed character replaced. */
void add_escaped(struct text *out, const char *string, const struct escape *escapes);
