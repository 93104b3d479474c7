/* Turns libyaml's errors into messages with a position and advice. */
#pragma once

#include <yaml.h>

#include "base/diag.h"

/* Gives `diag` the file to quote from. */
void syntax_add_source(const char *file, const struct text *contents, struct diag *diag);
/* Reports why the parser failed. */
void syntax_report(const yaml_parser_t *yaml, const char *file, const struct text *contents,
                   struct diag *diag);

static inline struct position syntax_position(const char *file, yaml_mark_t mark)
{
    return (struct position){file, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

/* Text that is pasted from a page often has one, and it looks like a space. */
#define NO_BREAK_SPACE "\xC2\xA0"
/* Warns if an unquoted scalar has one where YAML expects a space. */
void syntax_warn_of_no_break_space(const char *scalar, struct position at, struct diag *diag);
