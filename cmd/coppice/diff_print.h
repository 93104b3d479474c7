/* The three forms in which `diff` answers, on standard output. */
#pragma once

#include "review/diff.h"

void diff_print(const struct diff *diff, bool is_markdown);
void diff_print_json(const struct diff *diff, const struct spec *old, const struct spec *new);
