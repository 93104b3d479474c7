/* What a spec keeps of its inputs, to find names and to read further instances. Private to lib/spec. */
#pragma once

#include "spec/name_index.h"
#include "spec/spec.h"
#include "spec/value.h"

struct reader;

/* An entry as it is written. */
struct definition {
    const struct value *map;
    int file; /* an index into spec.files */
    bool is_group;
};

/* What port_variables.c keeps. `variables` and `chosen` are string maps. */
struct port_index {
    const struct definition *definitions; /* by entry, until `variables` is made or loading ends */
    struct port_variable {
        const char *key; /* COPPICE_PORT_NAME */
        const struct entry *entry;
        const struct entry *rival; /* has another port with this variable; or NULL */
        const char *port;          /* its name, or NULL for the first */
        const struct value *map;
        int file;
        struct endpoint known; /* of the first instance, once it has been read */
    } * variables;
    struct chosen_port {
        const char *key; /* the owner of an automatic port */
        int value;
    } * chosen;
    struct port_source source;
    /* read_ports of service.h. It is a callback because reading a service is what looks variables up. */
    struct service (*read)(struct reader *reader, const struct entry *entry, const struct value *map,
                           int number);
    bool are_in_use;
};

/* `peers`, `env_files` and `sources` are string maps. */
struct origin {
    struct name_index names; /* of spec.entries */
    struct peer_index {
        const char *key; /* COPPICE_HOST_NAME; made when one is first used */
    } * peers;
    struct env_file {
        const char *key; /* the path */
        int error;
        struct text contents; /* in the arena */
        struct strings variables;
        bool is_parsed; /* into `variables`, without expansion */
    } * env_files;
    struct instance_source {
        const char *key; /* the name of a service whose values depend on the instance */
        struct value map;
    } * sources;
    struct strings environment; /* of `up` */
    bool has_ports;             /* some service has */
    struct port_index ports;
    struct arena arena;
};
