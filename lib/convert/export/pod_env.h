/* What pods get from outside their files: the names and ports of their peers, and the contents of the stack's
 * Secret.
 */
#pragma once

#include <jansson.h>

#include "convert/export/pod_file.h"

#define DOTENV_KEY ".env"

struct pod_env {
    const struct cluster *cluster;
    struct host_variable *hosts; /* this and the next three are string maps */
    struct port_owner *ports;
    struct variable *variables; /* those that the Secret should have */
    struct secret_file *files;
    bool has_dotenv;
};

struct pod_env pod_env_new(const struct cluster *cluster);
void pod_env_release(struct pod_env *pod_env);

/* Appends to the `env` of the pod's container. */
void pod_env_add_env(struct pod_env *pod_env, int pod, json_t *env);

/* The shell command that makes the Secret, as comments, once every pod has been seen; nothing if there is no
 * need of one. */
void pod_env_explain_secret(const struct pod_env *pod_env, const char *namespace, struct text *out);
