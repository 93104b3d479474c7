/* Restarts a service when a file under its `watch` changes. */
#pragma once

#include "control/handover.h"
#include "run/request.h"

/* Watches what the config says, and no more. */
void watcher_update(struct supervisor *supervisor);
/* For an upgrade, so that no change is missed. Taking stands for watcher_update. */
void watcher_carry(struct supervisor *supervisor, struct handover stack);
void watcher_close(struct supervisor *supervisor);

/* Whether every change made so far has led to its restart. Asking ends any slowing down of those. */
bool watcher_is_settled(struct supervisor *supervisor);
/* Serves the request once that is so, which may be at once. */
void watcher_serve_when_settled(const struct control_request *request,
                                void (*serve)(const struct control_request *request));
