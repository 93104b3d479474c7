/* The intermediate model that each format's reader fills in: services that still have their old names, and
 * edges that still have their old conditions. Every value is a template string (see template_string.h), and
 * all of it lives in one arena. */
#pragma once

#include "convert/import/import.h"
#include "spec/document.h"
#include "spec/spec.h"

/* Appends to a struct of `items` and `count`. */
#define MODEL_ADD(model, list, ...)                                                                          \
    ((list).items = model_grow(model, (list).items, (list).count, sizeof *(list).items),                     \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

struct model_setting {
    const char *name, *value; /* without a value, it is passed on from outside */
    struct position at;
};

struct model_settings {
    struct model_setting *items;
    size_t count;
};

struct model_env_file {
    const char *path;
    bool is_optional, expands;
    struct position at;
};

struct model_env_files {
    struct model_env_file *items;
    size_t count;
};

/* The variables that dotenv files gave the old tool. The shell wins over all scopes, and an outer scope over
 * an inner one. */
struct variable_scope {
    struct variable_scope *outer;
    struct definition {
        const char *key, *value; /* without a value, it is passed on from outside */
        struct position at;
    } * definitions; /* a string map */
};

/* The project to which a source file belongs. */
struct file_context {
    const char *key;    /* the file */
    const char *folder; /* where its paths start */
    struct variable_scope *scope;
};

struct model_probe {
    const char *http, *log; /* one of these or the command, or none if there is no probe */
    struct command_line exec;
    millis interval, timeout; /* 0 for coppice's default */
    int failures;
};

enum condition { UNTIL_ORDERED, UNTIL_STARTED, UNTIL_READY, UNTIL_COMPLETED, UNTIL_SUCCEEDED };

struct model_edge {
    const char *name;
    enum condition condition;
    bool restarts;                   /* with its target */
    bool unless_missing, unless_off; /* when it is not waited for */
    struct position at;
    struct model_service *target; /* found by `name` when the model is linked, unless it is set already */
};

struct model_edges {
    struct model_edge *items;
    size_t count;
};

struct model_services {
    struct model_service **items;
    size_t count;
};

/* A service, or a group if it has children. */
struct model_service {
    const char *name;
    const char *replica_of; /* the replicated service of which this is one instance, or NULL */
    struct position at;
    struct model_edges edges;
    struct model_services children;

    struct command_line command, stop_command;
    const char *description, *dir, *user, *group, *pid_file, *umask, *oom_score_adj, *schedule, *timezone;
    struct model_settings env, limits, logs, update;
    struct model_env_files env_files;
    struct strings file_variables; /* a set: what those files give it now */
    struct strings ports, listen, success_codes, watch, watch_ignore, profiles;
    struct model_probe ready, health;
    struct model_probe ready_if_awaited; /* for want of `ready`, if some edge waits for readiness */
    enum restart restart;
    millis ready_timeout, cooldown, every, first_after; /* 0 for none */
    millis shutdown;                                    /* or UNSET */
    int stop_signal, max_restarts;                      /* 0 for coppice's default */
    int replicas;
    int instance;         /* from 1, if the number of the replica is known; otherwise 0 */
    bool stops_container; /* its stop command is one that the source did not have */
    bool manual, no_dotenv, no_logs, tty, stdin_open, is_job, allow_failure;
    const struct model_service *listed_by; /* while linking, the last service seen to have an edge to it */
};

struct model {
    const struct import_request *request;
    struct diag *diag;
    const char *file, *folder; /* the first file and where it is, as they were given */

    const char *name;
    struct strings header_notes; /* for the comment at the top */
    struct model_settings env;
    struct model_services services, groups;
    bool has_dotenv;
    bool no_dotenv;                       /* coppice must keep out of `.env` */
    bool dotenv_wins;                     /* over the shell, in the source's own variables */
    struct variable_scope scope;          /* of `.env` */
    struct variable_scope **inner_scopes; /* a growing array */
    struct file_context *contexts;        /* a string map, of included and extended files */
    struct strings differences;           /* warnings about the stack as a whole */
    bool dollars_are_text;                /* in the YAML that is being read */
    bool values_saw_env; /* the old tool, like coppice, let a command use the variables of its own service */

    struct variable_reference *variables; /* a growing array, to which template strings refer */
    struct model_source *sources;         /* string maps */
    struct model_text *dotenv, *warned;
    size_t work_done;
    struct arena arena;
};

void model_open(struct model *model, const struct import_request *request, struct diag *diag);
void model_release(struct model *model);
void *model_grow(struct model *model, void *items, size_t count, size_t size);

/* Aliases, variables and replicas let a small file stand for a huge one. This counts the work, and once there
 * is too much of it, says so and returns false. */
bool model_count_work(struct model *model, size_t bytes);
/* Gives each message only once, at the first place. */
void model_warn_once(struct model *model, struct position at, const char *message);

/* With every key at coppice's default. It is not yet in the model. */
struct model_service *model_service_new(struct model *model, const char *name, struct position at);

/* NULL if no scope gives it a value. */
const struct definition *scope_find(struct variable_scope *scope, const char *name);
struct variable_scope *model_scope_new(struct model *model, struct variable_scope *outer);
struct file_context model_context_of(struct model *model, const char *file);

/* The contents last as long as the model. Returns 0 or a negative errno. */
int model_read(struct model *model, const char *path, struct text *out);
/* These two say what is wrong, at the place that names the file, and then return NULL. */
const struct text *model_require_text(struct model *model, const char *path, struct position named_at);
const struct value *model_require_yaml(struct model *model, const char *path, struct position named_at);
/* The comment lines just above this place, or NULL. */
const char *model_comment_above(struct model *model, struct position at);
/* The value that coppice finds in `.env` beside the first file; that of the shell; and the one that wins.
 * Each may be NULL. */
const char *model_dotenv(struct model *model, const char *name);
const char *model_outside(const struct model *model, const char *name);
const char *model_value_now(struct model *model, const char *name);
/* Takes a set of variables for what coppice finds in `.env`. */
void model_set_dotenv(struct model *model, struct strings variables);

const char *model_folder_of(struct model *model, const char *file);
const char *model_join(struct model *model, const char *folder, const char *path);
static inline bool has_command(const struct command_line *command)
{
    return command->script || command->argv.count;
}

static inline bool has_probe(const struct model_probe *probe)
{
    return probe->http || probe->log || has_command(&probe->exec);
}

static inline bool is_periodic(const struct model_service *service)
{
    return service->every || service->schedule;
}
