/* Writes template strings in the syntax of a stack file. The result never needs a variable to be set, unless
 * `.env` sets it. */
#pragma once

#include "convert/import/template_string.h"

struct renderer {
    struct model *model;
    const struct model_service *service; /* NULL for what all services share */
    struct setting_index {
        const char *key;
        const struct model_setting *value;
    } * env;         /* a string map of the service's */
    const char *key; /* what is being written, for warnings */
    bool in_env;
    struct strings required; /* each ${NAME:?message} that a value cannot enforce */
};

/* True if coppice's substitution cannot express it, so that it needs a shell. */
bool render_needs_shell(const struct renderer *renderer, const char *template_string);
/* For coppice's own substitution. */
const char *render_value(struct renderer *renderer, const char *template_string);
/* For /bin/sh, which gives each variable its value whatever quotes it stands in. */
const char *render_script(struct renderer *renderer, const char *template_string);
