/* Requests that have been accepted and await their reply. */
#pragma once

#include "core/state.h"

struct request *request_open(struct core *core, uint64_t id, enum goal goal);
struct request *request_open_reload(struct core *core, uint64_t id);
/* The request is complete when these reach its goal. Earlier requests that wanted the opposite of them fail.
 */
void request_track(struct core *core, struct request *request, struct node **nodes);
/* After that, it restarts this instance and waits for it. */
void request_roll(struct request *request, struct node *instance);
void request_close(struct core *core, struct request *request, enum reply reply, struct node *node);

/* Fails every request but those that stop something. */
void requests_supersede_starts(struct core *core);
/* Replies to those that are complete or have failed. */
void requests_review(struct core *core);
void requests_release(struct core *core);
