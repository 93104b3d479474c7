/* COPPICE_HOST_NAME: where a service or group is reached. It is 127.0.0.1, unless the environment sets it. */
#pragma once

#include "spec/spec.h"

#define PEER_PREFIX "COPPICE_HOST_"
#define PEER_LOCAL_HOST "127.0.0.1"

/* Appends the variable's name: the prefix, then `name` in upper case, with _ for other characters. */
void peer_variable(const char *name, struct text *out);
bool peer_exists(const struct spec *spec, const char *variable);
/* The peer's variable that is nearest to a mistyped one, or NULL. */
const char *peer_nearest(const struct spec *spec, const char *variable);

/* The service, or a copy whose env also has the peers that its commands mention, and those with `ports` that
 * it has an edge to. Giving each service every name would be quadratic. */
const struct service *peers_add(const struct spec *spec, const struct entry *entry,
                                const struct service *service, struct arena *arena);
