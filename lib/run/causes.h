/* Chains of events. The core passes a chain's cause_id on to all that follows from it; this gives each event
 * its `id`, the `cause` that is the id of the chain's first, and the `actor` who asked for it. */
#pragma once

#include "loop/unix_socket.h"
#include "run/supervisor.h"

#include <jansson.h>

struct actor {
    struct peer peer;
    bool is_dashboard;
};

/* Begins a chain. `actor` may be NULL. `first_event` is 0 unless an earlier supervisor began it. */
cause_id causes_begin(struct supervisor *supervisor, const struct actor *actor, long long first_event);
/* Until the next supervisor_dispatch, all that the core is given and all that is reported belongs to it. */
void causes_follow(struct supervisor *supervisor, cause_id cause);
/* Only the latest chains are remembered, and those that are kept. Returns the id of its first event. */
long long causes_keep(struct supervisor *supervisor, cause_id cause);
void causes_release(struct supervisor *supervisor, cause_id cause);

/* Adds those keys to a new event. */
void causes_mark(struct supervisor *supervisor, cause_id cause, json_t *event);
void causes_close(struct supervisor *supervisor);
