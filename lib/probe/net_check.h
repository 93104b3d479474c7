/* One attempt to reach a server: a TCP connection and, for http, a request. */
#pragma once

#include "spec/spec.h"

struct net_check;

/* `complaint` is NULL on success. The check is gone by then. */
typedef void net_check_callback(void *context, const char *complaint);

/* The callback comes on a later turn of the loop. */
struct net_check *net_check_start(const struct probe_spec *spec, net_check_callback *on_done, void *context);
/* Its time is up: the callback comes now, on what has been received. */
void net_check_conclude(struct net_check *check);
/* Unless it is NULL; leaves NULL. */
void net_check_cancel(struct net_check **check);

/* Whether the probe means a port on the loopback interface, and something listens there right now. */
bool net_check_finds_listener(const struct probe_spec *spec);
