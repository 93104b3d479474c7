/* Loads a spec from its files. Most callers want stack_load(), which also compiles the plan. */
#pragma once

#include "spec/spec.h"

/* Reports every error to `diag`, and returns 0 or a negative errno. If the files could be parsed, `*out` is
 * set even on failure, to a spec of the valid parts: use that only to find more errors, such as cycles, and
 * free it. */
int spec_load(struct inputs *inputs, struct spec **out, struct diag *diag);

struct observer;
int spec_load_observed(struct inputs *inputs, struct observer *observer, struct spec **out,
                       struct diag *diag);
