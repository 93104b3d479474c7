/* The stack files that one pod runs: its part of the first file, and of each included one. */
#pragma once

#include <jansson.h>

#include "convert/export/pods.h"

#define STACK_FILE "coppice.yaml"
#define SECRET_FOLDER "/etc/coppice/secret"

/* In a string map: a dotenv file, which a pod gets from the Secret. */
struct secret_file {
    const char *key;   /* its path, from the stack's folder */
    const char *value; /* its key in the Secret */
};

/* In a string map: one file of the container. */
struct file_mount {
    const char *key;   /* its path */
    const char *value; /* its key in the ConfigMap or the Secret */
};

struct pod_files {
    json_t *contents;                   /* of the ConfigMap */
    struct file_mount *parts, *dotenvs; /* the second are those beside included files */
    struct secret_file *secrets;
};

/* `all_secrets` gains the files that no earlier pod had. */
struct pod_files pod_files_write(const struct cluster *cluster, const struct pod *pod,
                                 struct secret_file **all_secrets);
void pod_files_release(struct pod_files *files);

bool folder_has_dotenv(const char *folder);
