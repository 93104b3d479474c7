/* ${VAR}, ${VAR:-default} and ${VAR:?message} in one value. `$${` is a literal `${`; any other `$` stays. */
#pragma once

#include "base/text.h"

/* The variable's value, or NULL if it is not set. The value need only last until the next call. */
typedef const char *variable_lookup(void *context, const char *name);

enum substitution_error {
    SUBSTITUTION_OK,
    SUBSTITUTION_UNSET,     /* `out` holds the variable's name */
    SUBSTITUTION_REQUIRED,  /* `out` holds "NAME: message" */
    SUBSTITUTION_MALFORMED, /* `out` holds the start of the reference */
    SUBSTITUTION_TOO_LONG,
};

enum { SUBSTITUTION_MAX_BYTES = 1 << 20 };

/* Replaces the contents of `out`. A default may hold references itself; a variable's value never does. */
enum substitution_error substitute(const char *text, variable_lookup *lookup, void *context,
                                   struct text *out);

/* The length of the variable's name that starts here; 0 if none does. */
size_t variable_name_length(const char *text);
