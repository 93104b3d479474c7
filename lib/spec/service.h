/* One service after another: its keys over the defaults, its environment, and the keys that exclude others.
 */
#pragma once

#include "spec/reader.h"

#define COOLDOWN_WHEN_TEMPORARY "cannot go with 'restart: temporary', which is never restarted"

/* What was read last. Services that get a value from `defaults` or from an anchor then share the result. */
struct service_memory {
    const void *values[MAX_KEYS]; /* the contents of the value whose result is in `draft` */
    struct service_draft draft;
    struct strings default_env;
    enum { FITS_NO_OTHER, FITS_THE_USUAL, FITS_ALL } default_env_fits; /* the usual: .env and no env_file */
    const struct service *service;
};

/* Checks `defaults`, which may be NULL, as far as that is possible without a service. */
void read_defaults(struct reader *reader, const struct value *map);
/* Fills in all of the entry but its name, position and parent. Returns whether its instances differ in more
 * than COPPICE_REPLICA. */
bool read_service(struct reader *reader, struct service_memory *memory, const struct value *map,
                  struct entry *entry);
/* Of a service that has been read without faults. */
const struct service *read_instance(struct reader *reader, const struct entry *entry, const struct value *map,
                                    int number);

/* A copy, with these over its env. */
const struct service *service_with_variables(const struct service *service, struct strings variables,
                                             struct arena *arena);
