/* Decides whether a job runs although it has `creates`. The path proves nothing if the run that made it did
 * not succeed, so a run that begins without it is on record as unfinished until it does. */
#pragma once

#include "run/unit.h"

enum creates_verdict {
    CREATES_SKIP,
    CREATES_RUN,       /* also for whatever has no `creates` */
    CREATES_FIRST_RUN, /* it has just been put on record, which must be saved before it is spawned */
};

/* Call it before the process is spawned. */
enum creates_verdict creates_begin(struct invocation *invocation);
/* Takes a first run off the record, because it has got no process. */
void creates_withdraw(struct invocation *invocation);
void creates_succeeded(struct invocation *invocation);

/* Call it when the core has accepted a request about these nodes. With `is_forced`, the jobs in them
 * run whatever exists, and so do the retries, until one succeeds or a request without it comes. */
void creates_request(struct supervisor *supervisor, struct node **nodes, bool is_forced);
