/* One attempt to reach a server: a TCP connection and, for http, a request. */
#pragma once

#include "spec/spec.h"

struct net_check;

/* `failure` is the reason, or NULL on success; `error` is the errno behind it, or 0. The check has already
 * been freed. */
typedef void net_check_callback(void *context, const char *failure, int error);

/* The callback comes in a later iteration of the loop. */
struct net_check *net_check_start(const struct probe_spec *spec, net_check_callback *on_done, void *context);
/* Ends the check, and calls the callback now with the result of what has been received. */
void net_check_time_out(struct net_check *check);
/* Frees `*check`, which may be NULL, without a callback, and sets it to NULL. */
void net_check_cancel(struct net_check **check);

/* Whether the probe means a port on the loopback interface, and something listens there right now. */
bool net_check_finds_listener(const struct probe_spec *spec);
