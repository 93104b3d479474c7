/* The values of `ports` and `listen`. */
#pragma once

#include "spec/reader.h"

/* An item with an error is left without a port or an address. */
bool read_endpoints(struct reader *reader, const struct key *key, const struct value *value,
                    struct endpoints *out);

/* For a service whose keys have all been read: fills in its `ports`, adds the COPPICE_PORT_ variables to its
 * `env`, and refuses a readiness probe that a held socket would answer. */
void endpoints_complete(struct reader *reader, struct service_fields *fields);
/* Refuses an address that an earlier service has. */
void endpoints_claim(struct reader *reader, const struct entry *entry);
