/* Dotenv files as other tools read them. No two agree on quotes, comments and variables. */
#pragma once

#include "convert/import/model.h"

enum dotenv_dialect {
    DIALECT_COMPOSE,
    DIALECT_GODOTENV, /* process-compose's */
    DIALECT_FOREMAN,
    DIALECT_RAW, /* of `docker run --env-file`: all that follows the `=` */
};

/* Adds the file's variables to `scope`, which is also where Compose's dialect looks variables up. */
void dotenv_read_as(struct model *model, enum dotenv_dialect dialect, const char *path,
                    struct variable_scope *scope);
