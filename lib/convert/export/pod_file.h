/* The stack file that one pod runs: its part of the whole. */
#pragma once

#include "convert/export/pods.h"

#define SECRET_FOLDER "/etc/coppice/secret"

/* In a string map: a dotenv file, which a pod gets from the Secret. */
struct secret_file {
    const char *key;   /* its path, as written */
    const char *value; /* its key in the Secret */
};

/* Appends the YAML, and warns of what cannot carry over. `all_files` gains the files that no earlier part
 * had; `own_files` gets those of this one. */
void pod_file_write(const struct cluster *cluster, const struct pod *pod, struct secret_file **all_files,
                    struct secret_file **own_files, struct text *out);
