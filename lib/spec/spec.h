/* A stack file as checked definitions: defaults applied, values substituted, names resolved, paths absolute.
 * A spec never changes once it is loaded. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/diag.h"
#include "base/quantity.h"
#include "spec/inputs.h"

enum { SPEC_MAX_SERVICES = 200000, SPEC_MAX_NAME = 100, LAST_PORT = 65535, UNSET = -1 };

enum restart { RESTART_PERMANENT, RESTART_TRANSIENT, RESTART_TEMPORARY, RESTART_INTRINSIC, RESTART_COUNT };
enum strategy { ONE_FOR_ONE, REST_FOR_ONE, ONE_FOR_ALL, STRATEGY_COUNT };
enum on_limit { ON_LIMIT_BACKOFF, ON_LIMIT_ESCALATE, ON_LIMIT_COUNT };
enum restart_scope { SCOPE_REST, SCOPE_DEPENDENTS, SCOPE_COUNT };

extern const char *const restart_names[RESTART_COUNT];
extern const char *const strategy_names[STRATEGY_COUNT];
extern const char *const scope_names[SCOPE_COUNT];

struct intensity {
    int max_restarts;
    millis window; /* max_seconds */
};

struct backoff {
    millis initial, max, reset_after;
};

struct policy {
    struct intensity intensity;
    enum on_limit on_limit;
    struct backoff backoff; /* a written group has that of `supervisor` */
};

struct strings {
    const char **items; /* followed by NULL, unless there are none */
    size_t count;
};

struct numbers {
    int *items;
    size_t count;
};

/* An item of `ports` or `listen`. */
struct endpoint {
    const char *name;    /* or NULL */
    const char *address; /* listen: HOST:PORT, or the path of a Unix socket */
    const char *host;    /* listen: without brackets */
    int port;            /* 0 for a Unix socket */
    bool is_automatic, is_per_instance;
};

struct endpoints {
    struct endpoint *items;
    size_t count;
};

#define EACH_ENDPOINT(item, list)                                                                            \
    for (const struct endpoint *(item) = (list).items; (size_t)((item) - (list).items) < (list).count;       \
         (item)++)

/* One of the two is set, or neither if there is no command. */
struct command_line {
    const char *script; /* for /bin/sh -c */
    struct strings argv;
};

enum probe_kind {
    PROBE_NONE, /* ready: started; or no health check */
    PROBE_NOTIFY,
    PROBE_EXIT,
    PROBE_TCP,
    PROBE_HTTP,
    PROBE_EXEC,
    PROBE_LOG,
    PROBE_FILE,
    PROBE_WATCHDOG,
};

struct probe_spec {
    enum probe_kind kind;
    int port;           /* tcp, http */
    const char *host;   /* tcp, http: a name or an address without brackets; NULL if only a port was given */
    const char *target; /* http: the path and query; log: a POSIX extended expression; file: its path */
    struct command_line command;
    millis interval, timeout;
    millis watchdog;    /* 0 for any other kind */
    int failures;       /* health */
    struct position at; /* only of a probe that is written as a map */
};

enum limit_kind { LIMIT_OPEN_FILES, LIMIT_PROCESSES, LIMIT_ADDRESS_SPACE, LIMIT_CORE, LIMIT_COUNT };

struct limits {
    int64_t values[LIMIT_COUNT]; /* of each process; UNSET, or INT64_MAX for unlimited */
    int64_t memory;              /* of all its processes together, like the next two; 0 for unlimited */
    int millicores, tasks;
};

struct watch {
    struct strings paths;  /* absolute, and perhaps globs */
    struct strings ignore; /* likewise; or relative, to match at any depth */
    bool gitignore;
};

/* For an attribute of a process that stays as the supervisor's. */
enum { INHERITED = INT_MIN };

enum update_order { UPDATE_STOP_FIRST, UPDATE_START_FIRST };

struct update_spec {
    enum update_order order;
    bool is_set; /* even if as an empty map */
    millis monitor;
};

/* In a service's own, a number may be UNSET: see spec_logs. */
struct log_settings {
    int is_none, keep;
    int64_t max_size;
    millis max_age; /* 0 for any */
};

/* Exactly one of `every` and `schedule` is set. */
struct periodic_spec {
    millis every, first_after;
    const char *schedule; /* a valid cron expression */
    const char *timezone; /* or NULL, for the machine's */
    bool catches_up;
};

/* Otherwise it counts only the time for which the machine is awake. */
static inline bool periodic_follows_wall_clock(const struct periodic_spec *spec)
{
    return spec->schedule || spec->catches_up;
}

#define BRUTAL_KILL ((millis)-1)

struct stop_spec {
    struct command_line command;
    millis timeout; /* `shutdown`; or FOREVER, or BRUTAL_KILL */
    int signal;
};

struct process_attributes {
    const char *user, *group;       /* or NULL */
    int nice, oom_score_adj, umask; /* or INHERITED */
};

/* Services that agree in a part behind a pointer share one copy of it. */
struct service {
    struct command_line command;
    const char *dir;
    const char *pid_file; /* or NULL */
    struct strings env;   /* K=V, each K once: what goes on top of the environment of `up` and of its .env */
    const struct probe_spec *ready, *health; /* never NULL, like the next two */
    const struct stop_spec *stop;
    const struct process_attributes *attributes;
    const struct limits *limits;          /* or NULL */
    const struct log_settings *logs;      /* or NULL */
    const struct periodic_spec *periodic; /* or NULL */
    millis ready_timeout, run_timeout;    /* or FOREVER */
    struct intensity intensity;           /* either field may be UNSET */
    struct update_spec update;
    struct numbers success_codes;
    struct endpoints declared_ports, listen;
    struct numbers ports;      /* of both */
    const struct watch *watch; /* or NULL */
    struct strings profiles;
    const char *creates, *description; /* or NULL */
    int file;                          /* an index into spec.files */
    int replicas;                      /* or UNSET */
    bool dotenv, allow_failure, autostart, is_template, tty, stdin_open;
    bool ready_is_written; /* even if as `started` */
};

static inline bool service_is_job(const struct service *service)
{
    return service->ready->kind == PROBE_EXIT;
}

static inline bool service_has_instances(const struct service *service)
{
    return service->replicas != UNSET || service->is_template;
}

static inline bool service_is_periodic(const struct service *service)
{
    return service->periodic;
}

struct reference {
    int target;      /* an index into spec.entries */
    bool no_restart; /* of depends_on: `restart: false` */
    struct position at;
};

struct references {
    struct reference *items; /* each target once */
    size_t count;
};

#define EACH_REFERENCE(item, list)                                                                           \
    for (const struct reference *(item) = (list).items; (size_t)((item) - (list).items) < (list).count;      \
         (item)++)

struct group {
    enum strategy strategy;
    struct policy policy;
    bool serial;
    struct references children;
};

/* A service or a written group. */
struct entry {
    const char *name;
    struct position at;
    const struct service *service; /* exactly one of these two is set */
    const struct group *group;
    int parent; /* the group that lists it, or UNSET; no group contains itself */
    enum restart restart;
    millis cooldown; /* or UNSET */
    struct references depends_on, after;
    struct references shares_state_with; /* only among services that no group lists */
};

/* The first file with its overlays, or an included one. */
struct stack_file {
    const char *name; /* as in positions */
    const char *folder;
    struct strings dotenv;         /* K=V from its .env, less what the environment of `up` overrides */
    const struct value **defaults; /* for lib/spec alone: for each key of service_table, or NULL */
};

/* An item of `rules`. Each list is of names and patterns, as they are written. */
struct rule {
    enum rule_kind { RULE_PROTECT, RULE_MAX_IMPACT, RULE_FORBID, RULE_COUNT } kind;
    struct position at;
    struct strings protect, of;
    int max_impact;
    struct forbidden_edge {
        struct strings from, to;
    } forbid;
};

/* An item of `on_event`. */
struct event_hook {
    struct strings events;   /* none for the alerts: see spec/event_hooks.h */
    struct strings services; /* names and patterns; none for all events */
    struct command_line command;
};

struct spec {
    const char *name;
    const char *file, *folder; /* real paths, of the first file */
    struct policy policy;
    enum restart_scope scope;
    bool scope_is_written;
    bool has_listen, has_automatic_ports; /* some service has */
    struct log_settings logs;
    struct command_line on_failure;
    struct event_hook *on_event; /* a growing array */
    struct rule *rules;          /* of every file, as a growing array */
    struct stack_file *files;    /* a growing array */
    struct strings profiles;     /* those that are switched on */
    struct entry *entries;       /* in file order */
    size_t count;
    struct origin *origin; /* for lib/spec alone */
    struct arena arena;
};

void spec_free(struct spec *spec);

/* The entry of that name, or UNSET. */
int spec_find(const struct spec *spec, const char *name);
/* The same for the name of an entry or of one of its instances; or NULL. */
const struct entry *spec_entry_of(const struct spec *spec, const char *name);
/* The entries whose names match a pattern, as a growing array. */
int *spec_match(const struct spec *spec, const char *pattern);
bool spec_name_matches(const char *pattern, const char *name);
/* The name of the entry that was probably meant, or NULL. It compares every one. */
const char *spec_nearest_name(const struct spec *spec, const char *typed);
bool spec_is_name(const char *name);

/* Its TCP port of that name or, for NULL, its first; or NULL. */
const struct endpoint *service_port(const struct service *service, const char *name);
bool probe_is_of_this_machine(const struct probe_spec *probe);
/* The item of its `listen` that the probe connects to, or NULL. */
const struct endpoint *service_probed_socket(const struct service *service, const struct probe_spec *probe);

static inline bool service_holds_port(const struct service *service, int port)
{
    return service_probed_socket(service, &(struct probe_spec){.port = port});
}

/* The variables that the service gets from a .env. */
struct strings service_dotenv(const struct spec *spec, const struct service *service);
/* Whether a plain `up` starts it even if nothing needs it. */
bool service_starts_by_itself(const struct spec *spec, const struct service *service);
/* Reports each that no service has. Not the loader's rule, because a reload may remove the last service of a
 * profile that is on. */
bool spec_check_profiles(const struct spec *spec, struct strings profiles, struct diag *diag);

/* An entry's `service` is that of instance 1 if it is replicated or a template. This gives any instance, with
 * COPPICE_REPLICA in its environment and its values; NULL if one of those is invalid for this number. */
const struct service *spec_instance(const struct spec *spec, const struct entry *entry, int number,
                                    struct arena *arena, struct diag *diag);
/* A copy with another command which, like its own, gets the hosts and ports that it mentions. */
const struct service *service_with_command(const struct spec *spec, const struct entry *entry,
                                           const struct service *service, struct strings argv,
                                           struct arena *arena);

/* The service's own settings on top of the file's. `service` may be NULL. */
struct log_settings spec_logs(const struct spec *spec, const struct service *service);

/* A service with every key at its default, for `child start`. */
const struct service *spec_plain_service(const struct spec *spec, struct strings argv, struct arena *arena);
