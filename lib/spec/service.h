/* Reads a service: its keys over the defaults, its environment, and the rules between its keys. */
#pragma once

#include "spec/reader.h"

#define COOLDOWN_WHEN_TEMPORARY "cannot go with 'restart: temporary', which is never restarted"

/* The results for the last service. Services that get a value from `defaults` or from an anchor then share
 * the result. */
struct service_cache {
    const void **values; /* for each key, the contents of the value whose result is in `fields` */
    struct service_fields fields;
    struct strings default_env;
    enum { REUSE_NEVER, REUSE_WITH_ONLY_DOTENV, REUSE_ALWAYS } default_env_reuse; /* for the next service */
    const struct service *service;
};

/* Checks `defaults`, which may be NULL, as far as that is possible without a service. */
void read_defaults(struct reader *reader, const struct value *map);
/* Fills in all of the entry but its name, position and parent. Returns whether its instances differ in more
 * than COPPICE_REPLICA. */
bool read_service(struct reader *reader, struct service_cache *cache, const struct value *map,
                  struct entry *entry);
/* Reads one instance of a service that was read without errors. */
const struct service *read_instance(struct reader *reader, const struct entry *entry, const struct value *map,
                                    int number);
/* Reads nothing but the `ports` and `listen` of that instance or, for 0, of the first or only one. */
struct service read_ports(struct reader *reader, const struct entry *entry, const struct value *map,
                          int number);

struct service_cache service_cache_new(const struct service *last);
void service_cache_release(struct service_cache *cache);

/* Set for every service unless the environment has it, so that Python's output reaches the log at once. */
#define DEFAULT_UNBUFFERED "PYTHONUNBUFFERED=1"

/* Whether its instances differ in more than the variable COPPICE_REPLICA. */
bool service_varies_by_instance(const struct spec *spec, const struct entry *entry);
/* Lays a loaded service out as the table of keys describes it. `env_files` is left empty. */
void service_to_fields(const struct entry *entry, const struct service *service,
                       struct service_fields *fields);
