/* What a reader makes of another tool's file: services that still have their old names, and edges that still
 * have their old conditions. Every value is a phrase (see phrase.h), and all of it lives in one arena. */
#pragma once

#include "convert/import/import.h"
#include "spec/document.h"
#include "spec/spec.h"

/* Appends to a struct of `items` and `count`. */
#define DRAFT_ADD(draft, list, ...)                                                                          \
    ((list).items = draft_grow(draft, (list).items, (list).count, sizeof *(list).items),                     \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

struct draft_setting {
    const char *name, *value; /* without a value, it is passed on from outside */
    struct position at;
};

struct draft_settings {
    struct draft_setting *items;
    size_t count;
};

struct draft_probe {
    const char *http, *log; /* one of these or the command, or none if there is no probe */
    struct command_line exec;
    millis interval, timeout; /* 0 for coppice's default */
    int failures;
};

enum condition { UNTIL_ORDERED, UNTIL_STARTED, UNTIL_READY, UNTIL_COMPLETED, UNTIL_SUCCEEDED };

struct draft_edge {
    const char *name;
    enum condition condition;
    bool unless_missing, unless_off; /* when it is not waited for */
    struct position at;
    struct draft_service *target; /* found by `name` when the draft is linked, unless it is set already */
};

struct draft_edges {
    struct draft_edge *items;
    size_t count;
};

struct draft_services {
    struct draft_service **items;
    size_t count;
};

/* Or a group, if it has children. */
struct draft_service {
    const char *name;
    const char *family; /* the replicated service of which this is one instance, or NULL */
    struct position at;
    struct draft_edges edges;
    struct draft_services children;

    struct command_line command, stop_command;
    const char *description, *dir, *user;
    struct draft_settings env, limits;
    struct strings env_files, ports, success_codes, watch;
    struct draft_probe ready, health;
    struct draft_probe ready_if_awaited; /* for want of `ready`, if some edge waits for readiness */
    enum restart restart;
    millis ready_timeout, cooldown, every, first_after; /* 0 for none */
    millis shutdown;                                    /* or UNSET */
    int stop_signal, max_restarts;                      /* 0 for coppice's default */
    int replicas;
    int instance;         /* from 1, if the number of the replica is known; otherwise 0 */
    bool stops_container; /* its stop command is one that the source did not have */
    bool manual, no_dotenv, tty, is_job, allow_failure;
    const struct draft_service *listed_by; /* while linking, the last service seen to have an edge to it */
};

struct draft {
    const struct import_request *request;
    struct diag *diag;
    const char *file, *folder; /* the first file and where it is, as they were given */

    const char *name;
    struct strings remarks; /* for the comment at the top */
    struct draft_settings env;
    struct draft_services services, groups;
    bool has_dotenv;
    bool dollars_are_text; /* in the YAML that is being read */
    bool values_saw_env; /* the old tool, like coppice, let a command use the variables of its own service */

    struct variable *variables;   /* a growing array, to which phrases refer */
    struct draft_source *sources; /* string maps */
    struct draft_text *dotenv, *said;
    size_t spent;
    struct arena arena;
};

void draft_open(struct draft *draft, const struct import_request *request, struct diag *diag);
void draft_release(struct draft *draft);
void *draft_grow(struct draft *draft, void *items, size_t count, size_t size);

/* Aliases, variables and replicas let a small file stand for a huge one. This counts the work, and once there
 * is too much of it, says so and returns false. */
bool draft_spend(struct draft *draft, size_t bytes);
/* For what is true of many places: a warning at the first of them. */
void draft_warn_once(struct draft *draft, struct position at, const char *message);

/* With every key at coppice's default. It is not yet in the draft. */
struct draft_service *draft_service_new(struct draft *draft, const char *name, struct position at);
/* Compose and process-compose fill in the variables in a dotenv file's values, and coppice does not. */
void draft_warn_of_references(struct draft *draft, const char *dotenv_path);

/* The contents last as long as the draft. Returns 0 or a negative errno. */
int draft_read(struct draft *draft, const char *path, struct text *out);
/* These two say what is wrong, at the place that names the file, and then return NULL. */
const struct text *draft_need_text(struct draft *draft, const char *path, struct position named_at);
const struct value *draft_need_yaml(struct draft *draft, const char *path, struct position named_at);
/* The comment lines just above this place, or NULL. */
const char *draft_comment_above(struct draft *draft, struct position at);
/* The value that `.env` beside the first file gives, or NULL. */
const char *draft_dotenv(struct draft *draft, const char *name);

const char *draft_folder_of(struct draft *draft, const char *file);
const char *draft_join(struct draft *draft, const char *folder, const char *path);
static inline bool has_command(const struct command_line *command)
{
    return command->script || command->argv.count;
}

static inline bool has_probe(const struct draft_probe *probe)
{
    return probe->http || probe->log || has_command(&probe->exec);
}
