/* Requests that have been accepted and await their reply. */
#pragma once

#include "core/rollout.h"

struct request *request_open(struct core *core, uint64_t id, enum goal goal);
struct request *request_open_reload(struct core *core, uint64_t id);
void request_open_run(struct core *core, uint64_t id, struct node *periodic, unsigned run);
/* For a deploy during boot, which nobody has asked for. */
struct request *request_open_silent(struct core *core);
/* The request is complete when these reach its goal. Earlier requests that wanted the opposite of them fail.
 */
void request_track(struct core *core, struct request *request, struct node **nodes);
/* Takes its rollout a step further, and tracks what that restarts. */
struct rollout_status request_advance(struct core *core, struct request *request);
/* Whatever becomes of its nodes, it ends with this reply. */
void request_note_rollback(struct request *request, enum reply failure);
void request_close(struct core *core, struct request *request, enum reply reply, struct node *node);

/* Fails the other requests that want the opposite of what is now wanted of these nodes. */
void requests_supersede_contested(struct core *core, const struct request *request,
                                  const struct node_set *nodes);
/* Fails every request but those that stop something. */
void requests_supersede_starts(struct core *core);
/* Fails the earlier restarts whose updates could get in the way of this request's. */
void requests_supersede_updates(struct core *core, const struct request *request);
/* Replies to those that are complete or have failed. */
void requests_review(struct core *core);
void requests_release(struct core *core);
