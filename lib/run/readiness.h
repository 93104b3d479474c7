/* From the start of a process until it is ready, and the health checks that follow. */
#pragma once

#include "run/invocation.h"

/* Before the process exists: prepares its probe or its notification socket. */
bool readiness_prepare(struct invocation *invocation, struct launch *launch, struct text *problem);
/* The process exists. This may feed the core. */
void readiness_await(struct invocation *invocation);
/* For an adopted process that is `age` old. It feeds nothing to the core before the loop runs. */
void readiness_resume(struct invocation *invocation, millis age);
/* Moves it to a config in which nothing that its process can see differs. */
void readiness_reconfigure(struct invocation *invocation, struct config *config);
/* Begins its health check afresh or, while a client is attached, ends it. */
void readiness_review_health(struct invocation *invocation);
/* If the last attempt of its probe failed, appends what that waits for, and why. */
void readiness_describe_failure(const struct invocation *invocation, struct text *out);
/* Ends its probe and its time limit. */
void readiness_cancel(struct invocation *invocation);

/* After an upgrade: the notification sockets, if there were any; and then the probe, which starts over, and
 * the time by which it must be ready, or have run. */
void readiness_take_sockets(struct invocation *invocation, struct notify_sockets sockets);
void readiness_carry_on(struct invocation *invocation, millis deadline);
