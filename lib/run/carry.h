/* What an upgrade carries over beyond the journal and the record, which are all that an adoption has. Each
 * function both gives and takes; see control/handover.h. */
#pragma once

#include "control/handover.h"
#include "run/unit.h"

/* What `up` was given. This is taken before any module is opened. */
void carry_options(struct handover stack, struct supervisor *supervisor, struct run_options *options);
/* The state of each node, with its processes and their descriptors; the held sockets; and the helpers. To
 * take them, the nodes must have been restored and given their invocations. */
void carry_tree(struct handover stack, struct supervisor *supervisor);
/* Says in `out` what is under way that could not be carried over, if anything is. */
bool carry_must_wait(struct supervisor *supervisor, struct text *out);
