#pragma once

#include <stdbool.h>

#include "base/text.h"

bool utf8_is_valid(const char *string);
/* Appends the bytes, with U+FFFD for each that is not part of a UTF-8 character. */
void utf8_add_valid(struct text *out, const char *bytes, size_t length);
/* The length of the byte-order mark that starts the string, or 0. */
size_t utf8_mark_length(const char *string);
