/* Another tool's file as a stack file. A reader for each format fills a model; the model is linked, laid out
 * and written as YAML; and that text is loaded as `check` would load it before anybody sees it. */
#pragma once

#include <stdbool.h>

#include "base/diag.h"
#include "base/text.h"

/* Where a Compose service runs that has both an image and a command. */
enum placement {
    PLACEMENT_AUTO, /* in its container if every service has an image; otherwise on the host */
    PLACEMENT_CONTAINERS,
    PLACEMENT_HOST,
};

struct import_request {
    const char *const *files; /* later ones override earlier ones; ends with NULL; "-" is standard input */
    const char *const *environment; /* for the few values that must be fixed now; ends with NULL */
    const struct text *contents;    /* if set, this is the only file, and the disk is never read */
    enum placement placement;
};

/* Appends the stack file to `out`. What could not be carried over is a warning in `diag`. On failure,
 * returns -EINVAL and leaves `out` alone. */
int import_stack(const struct import_request *request, struct text *out, struct diag *diag);
