/* The env files of one service. Each stays a file where coppice can read it, so that its secrets stay there.
 * Only the variables that coppice would read otherwise than the old tool are copied into `env`. */
#pragma once

#include "convert/import/dotenv_dialects.h"

struct env_files {
    struct model *model;
    struct variable_scope scope; /* what the old tool read */
    const char **variables;      /* what coppice will read: a set, in a growing array */
    struct model_env_files files;
};

#define AUTO_ENV_FILES AUTO(env_files_release)

/* `file.path` starts at the first file's folder. */
void env_files_add(struct env_files *files, enum dotenv_dialect dialect, struct model_env_file file);
/* From now on every variable is to be copied. */
void env_files_detach(struct env_files *files);
/* Gives the service the files, and puts the copies below its `env`. */
void env_files_apply(struct env_files *files, struct model_service *service);
/* Whether coppice gets this value from the files, so that it need not be copied. */
bool env_files_provide(struct env_files *files, const struct definition *definition);
void env_files_release(struct env_files *files);
