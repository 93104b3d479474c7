/* The connection to the supervisor. Nothing here blocks: a request is sent, and its reply is handled whenever
 * it arrives. */
#pragma once

#include "top.h"

/* Handles the messages that have arrived, reconnects if necessary, and requests the status when it is due. */
void connection_update(struct top *top);
/* Requests the impact of the action in `top->question`. */
void connection_request_impact(struct top *top);
/* `action` is "start", "stop" or "restart". */
/* Requests the action if its forecast has this effects_hash. Otherwise the user is asked. */
void connection_request_if_unchanged(struct top *top, const char *action, const char *name,
                                     json_int_t agreed);
void connection_request_action(struct top *top, const char *action, const char *name);
/* True if the reply to a status request is overdue. */
bool connection_is_unresponsive(const struct top *top);
