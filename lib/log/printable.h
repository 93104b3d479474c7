#pragma once

#include <stdbool.h>

#include "base/text.h"

/* Appends a line of output as UTF-8 that is safe to print on a terminal. Tabs are kept, and colour sequences
 * if `keep_colours`. A final carriage return is dropped, and any other control character is shown, as in ^[.
 */
void printable_add(struct text *out, const char *bytes, size_t length, bool keep_colours);
/* The same for what a program wrote for a terminal. Sequences that move the cursor, clear the screen or set a
 * title are dropped, and of text that overwrites itself after carriage returns, the last stays. */
void printable_add_output(struct text *out, const char *bytes, size_t length, bool keep_colours);
