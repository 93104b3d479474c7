/* The domains of a plan as pods: what each holds, what it is called, and whom it waits for. */
#pragma once

#include "convert/export/pod_ports.h"
#include "convert/export/selection.h"

/* Another pod, as one waits for it. */
struct peer {
    const char *host; /* a Service */
    int port;         /* 0 for a headless one, whose name resolves only while its pod is ready */
};

struct pod {
    int node;
    const char *name;
    int *entries; /* in file order; a growing array, as the next two are */
    struct peer *awaited;
    struct volume *volumes;
    int replicas;
    bool is_one_instance;         /* of a replicated service whose instances are pods */
    bool is_left_out;             /* all of its services are in profiles that are off */
    const char *headless_service; /* its headless Service, if one is needed; or NULL */
};

struct cluster {
    const struct export_source *source;
    const struct kubernetes_options *options;
    struct definitions definitions;
    struct arena *arena;
    const char *name; /* of the stack, and of its Secret */
    struct pod *pods; /* a growing array */
    /* By entry. */
    int *pod_of;
    enum selection *selection;
    struct port **ports;        /* a growing array each */
    const char **service_names; /* NULL without ports */
};

/* Reports an error if pods would wait for each other. */
struct cluster cluster_place(const struct export_source *source, const struct kubernetes_options *options,
                             struct arena *arena);
void cluster_release(struct cluster *cluster);

/* The number of processes that an entry has in each of its pods. */
int cluster_instances(const struct cluster *cluster, int entry);
/* False, with a warning, if a manifest that follows this value of a service would show an outside value. */
bool cluster_may_show(const struct cluster *cluster, int entry, const struct value *value);
/* For a port that is wanted from outside its pod. */
void cluster_warn_if_loopback(const struct cluster *cluster, int entry, const struct port *port);
/* The same for a service that is wanted by its name alone, unless it has some other port. */
void cluster_warn_if_only_loopback(const struct cluster *cluster, int entry);
