/* Loads a spec from its files. Most callers want stack_load(), which also compiles the plan. */
#pragma once

#include "spec/spec.h"

/* Reports every error to `diag`, and returns 0 or a negative errno. If the files could be parsed, `*out` is
 * set even on failure, to a spec of the valid parts: use that only to find more errors, such as cycles, and
 * free it. */
int spec_load(struct inputs *inputs, struct spec **out, struct diag *diag);

struct pair;
struct table;
/* Of `services` or `groups`: an x- key is ignored, unless it has the required key and no anchor. Then it is a
 * name, such as x-ray. */
bool is_extension(const struct pair *pair, const struct table *table);

struct observer;
int spec_load_observed(struct inputs *inputs, struct observer *observer, struct spec **out,
                       struct diag *diag);
