/* When a YAML scalar needs quotes, and which. Both `import` and `export` write by these rules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum yaml_quotes { QUOTES_NONE, QUOTES_SINGLE, QUOTES_DOUBLE };

enum {
    QUOTE_IN_FLOW = 1 << 0,  /* the scalar is inside [ ] or { } */
    QUOTE_ANY_TYPE = 1 << 1, /* it may be read as a number or a boolean, so those need no quotes */
};

/* The quotes with which every reader of YAML 1.1 or 1.2 gets exactly this UTF-8 text. */
enum yaml_quotes yaml_quotes_for(const char *text, unsigned flags);

/* If the first character must be escaped or is a line break, its length in bytes, with its code point in
 * `code`; otherwise 0. */
size_t yaml_unprintable(const char *text, unsigned *code);
/* Whether the text has no such character, apart from the ASCII ones in `allowed`. */
bool yaml_is_printable(const char *text, const char *allowed);
