/* A Compose service runs either on the host or, through the docker client, in its container. */
#pragma once

#include "convert/import/env_files.h"
#include "convert/import/fields.h"

struct compose_project {
    const char *name;
    struct fields *services, *volumes, *secrets, *configs;
    bool prefers_containers; /* for a service that has a command too */
};

struct compose_service {
    struct model *model;
    struct model_service *service;
    struct fields *fields;
    const struct compose_project *project;
    struct command_line entrypoint, command;
    struct command_line test; /* of the health check, as it would run inside */
};

/* As [ADDRESS:][PUBLISHED:]TARGET[/PROTOCOL], whichever way it was written; NULL if it is invalid. */
const char *compose_port(struct model *model, const struct value *port);
/* The port on the host, or the one inside, if that is one TCP port; otherwise 0. */
int compose_port_number(struct model *model, const char *port, bool published);

struct mount {
    const char *source, *target, *options; /* any may be NULL */
    bool is_path;                          /* the source is no named volume */
    bool is_memory;
};

struct mount compose_mount(struct model *model, const struct value *volume);
/* Reads the files of `env_file`, once the service has its `environment`. */
void compose_env_files(struct compose_service *compose, struct env_files *files);
/* The items of `ports` or `volumes`, less those that a later one replaces. */
struct values compose_unique_items(struct compose_service *compose, const char *key);

/* Each sets the service's command, its probe, and whatever else depends on where it runs. */
void compose_on_host(struct compose_service *compose, struct fields *deploy);
void compose_in_container(struct compose_service *compose, struct fields *deploy);
/* The options of `docker run` for the environment: its env files, and each NAME or NAME=VALUE for -e.
 * `script` is all else that the service's scripts have. */
struct strings compose_container_env(struct compose_service *compose, const char *script,
                                     struct strings *paths);
