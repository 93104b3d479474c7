/* One process of a process-compose file. */
#pragma once

#include "convert/import/fields.h"

struct process {
    struct model *model;
    struct model_service *service;
    struct fields *fields;
    struct fields *vars, *shared_vars; /* its own, and the file's */
    const char *shell, *shell_argument;
};

/* Fills in the Go templates that only name a variable, {{.NAME}}, and warns of any other. */
const char *process_expand_templates(struct process *process, struct scalar scalar);
/* process-compose fills in ${NAME}, but leaves $NAME as it is written. NULL stays NULL. */
const char *process_leave_bare_variables(struct model *model, const char *text);
/* A script, run by the file's shell. */
struct command_line process_script(struct process *process, const char *script);
void process_read_probes(struct process *process);
void process_read_watch(struct process *process);
