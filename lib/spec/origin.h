/* What a spec keeps of its inputs, to find names and to read further instances. Private to lib/spec. */
#pragma once

#include "spec/name_index.h"
#include "spec/spec.h"
#include "spec/value.h"

/* `peers`, `env_files` and `sources` are string maps. */
struct origin {
    struct name_index names; /* of spec.entries */
    struct peer_index {
        const char *key; /* COPPICE_HOST_NAME; made when one is first used */
    } * peers;
    struct env_file {
        const char *key; /* the path */
        struct strings variables;
    } * env_files;
    struct instance_source {
        const char *key; /* the name of a service whose values depend on the instance */
        struct value map;
    } * sources;
    const struct value **defaults; /* for each key of service_table, or NULL */
    struct strings environment;    /* of `up` */
    bool has_ports;                /* some service has */
    struct arena arena;
};
