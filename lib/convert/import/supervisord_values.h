/* The options of a section of supervisord's file, with their %(name)s filled in. */
#pragma once

#include "convert/import/ini.h"
#include "convert/import/scalar.h"

struct section {
    struct model *model;
    struct ini_section *own, *defaults; /* [DEFAULT], or NULL */
    const char *program, *group;        /* NULL outside a program */
    int process_count, first_process;
    bool sees_env;                    /* see option_seeing_env */
    bool is_command;                  /* supervisord splits it once the variables are filled in */
    const struct model_settings *env; /* the program's, which %(ENV_X)s sees before the model's */
};

/* Counts as a use of it. */
struct ini_option *option_raw(const struct section *section, const char *key);
struct scalar option(const struct section *section, const char *key);
/* For what coppice fills in once the service has its environment. */
struct scalar option_seeing_env(const struct section *section, const char *key);
/* A folder: relative, if it is given from %(here)s. */
const char *option_folder(const struct section *section, const char *key);
/* Split at any of these characters. */
struct strings option_list(const struct section *section, const char *key, const char *dividers);
/* A="1",B=2 */
void option_environment(const struct section *section, struct model_settings *settings);
void section_warn_unused(const struct section *section, const struct hint *hints);
