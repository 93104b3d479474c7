/* One service after another: its keys over the defaults, its environment, and the keys that exclude others.
 */
#pragma once

#include "spec/reader.h"

#define COOLDOWN_WHEN_TEMPORARY "cannot go with 'restart: temporary', which is never restarted"

/* What was read last. Services that get a value from `defaults` or from an anchor then share the result. */
struct service_memory {
    const void **values; /* for each key, the contents of the value whose result is in `draft` */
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

struct service_memory service_memory_new(const struct service *last);
void service_memory_release(struct service_memory *memory);

/* Set for every service unless the environment has it, so that Python's output reaches the log at once. */
#define DEFAULT_UNBUFFERED "PYTHONUNBUFFERED=1"

/* Whether its instances differ in more than the variable COPPICE_REPLICA. */
bool service_varies_by_instance(const struct spec *spec, const struct entry *entry);
/* Lays a loaded service out as the table of keys describes it. `env_files` is left empty. */
void service_to_draft(const struct entry *entry, const struct service *service, struct service_draft *draft);
