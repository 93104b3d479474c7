/* The domains of a plan as pods: what each holds, what it is called, and whom it waits for. */
#pragma once

#include "convert/export/definitions.h"

/* Another pod, as one waits for it. */
struct peer {
    const char *host; /* a Service */
    int port;         /* 0 for a headless one, whose name resolves only while its pod is ready */
};

struct pod {
    int node;
    const char *name;
    int *entries; /* in file order; a growing array, as `awaited` is */
    struct peer *awaited;
    const char *headless_service; /* its headless Service, if one is needed; or NULL */
};

struct cluster {
    const struct export_source *source;
    struct definitions definitions;
    struct arena *arena;
    const char *name; /* of the stack, and of its Secret */
    struct pod *pods; /* a growing array */
    /* By entry. */
    int *pod_of;
    int **ports;                /* a growing array each */
    const char **service_names; /* NULL without ports */
};

/* Reports an error if pods would wait for each other. */
struct cluster cluster_place(const struct export_source *source, struct arena *arena);
void cluster_release(struct cluster *cluster);
