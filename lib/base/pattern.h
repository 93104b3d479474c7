/* POSIX extended regular expressions, searched for in one pass over a line. Two kinds can be slower: one with
 * a back-reference, and one such as a.{20}b+, whose automaton has a state for each mix of overlapping counts.
 */
#pragma once

#include <stdbool.h>

#include "base/text.h"

struct pattern;

/* NULL, with the reason in `problem`, if it is not valid. */
struct pattern *pattern_compile(const char *source, struct text *problem);
/* Whether any part of the line matches. */
bool pattern_matches(const struct pattern *pattern, const char *line);
/* A quick test of many lines at once: if it is false, none of them matches. */
bool pattern_may_match(const struct pattern *pattern, const char *lines);
/* Frees `*pattern`, which may be NULL, and sets it to NULL. */
void pattern_free(struct pattern **pattern);
