/* Why something is not up, in words. Each function that takes `out` appends to it. */
#pragma once

#include "base/text.h"
#include "core/node.h"

#include <jansson.h>

/* The service at or below `top` that failed last; or `top` itself, if none has. */
struct node *last_to_fail(struct node *top);

/* "db exited with code 1". */
void explain_last_exit(const struct node *node, struct text *out);
/* The same of last_to_fail, with its last lines. `node` may be NULL. */
void explain_failure(struct node *node, struct text *out);
/* The same of `cause`, for which `node` waits. Either may be NULL. */
void explain_not_up(struct node *node, struct node *cause, struct text *out);
/* Those lines alone, as a list, for a service that has a last exit. */
json_t *explain_last_lines(const struct node *node);
/* "3 restarts in 5s". */
void explain_limit(const struct node *node, struct text *out);
/* From the service that began it, up through each supervisor to the root. */
void explain_escalation(struct node *culprit, struct text *out);
