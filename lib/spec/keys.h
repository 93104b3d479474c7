/* Every key of the file, as data. Reading, suggestions, comparison and the JSON Schema use these tables.
 * A key's `offset` points into one of the *_fields structs below, which start as a copy of the defaults. */
#pragma once

#include "spec/spec.h"

enum key_type {
    KEY_TEXT,
    KEY_PATH,
    KEY_PATHS,
    KEY_LABELS, /* a list of words of the user's choice */
    KEY_BOOLEAN,
    KEY_WORD, /* nothing but one of `words` */
    KEY_INTEGER,
    KEY_INTEGERS,
    KEY_OCTAL,
    KEY_CORES, /* a decimal number, kept in thousandths */
    KEY_DURATION,
    KEY_SECONDS, /* a duration, where a bare number means seconds */
    KEY_SIZE,
    KEY_SIGNAL,
    KEY_COMMAND,
    KEY_NAMES, /* of services and groups; with a `table`, also a map from those to its keys */
    KEY_ENV,
    KEY_ENV_FILES, /* each a path, or a map of the keys in `table` */
    KEY_ADDRESS,   /* the field of these two is a whole probe_spec */
    KEY_URL,
    KEY_PORTS, /* the field of these two is a struct endpoints */
    KEY_LISTEN,
    KEY_PATTERN,
    KEY_MAP,      /* of the keys in `table` */
    KEY_DEFAULTS, /* the same, less those that are `never_default` */
    KEY_RULES,    /* a list of maps of the keys in `table` */
    KEY_HOOKS,    /* likewise */
    KEY_ENTRIES,  /* names, each with a map of the keys in `table` */
};

/* Keywords, which a key may take beside the values of its type. For a map, the field's first int gets it. */
struct words {
    const char *const *names;
    const int64_t *values; /* NULL if each means its index */
    size_t count;
};

/* What a reload needs when a key of a service or group changes. The keys of a nested map follow their map. */
enum on_change {
    CHANGE_RESTARTS,             /* the default, so that a new key is never ignored */
    CHANGE_APPLIES,              /* the process cannot see it, so it takes effect with no restart */
    CHANGE_RESTARTS_IF_TOGGLED,  /* a restart only when it changes to or from its default */
    CHANGE_RESTARTS_DESPITE_MAP, /* for a key of a nested map that otherwise applies */
    CHANGE_BY_ENVIRONMENT,       /* the environment that results is compared instead, and reported as `env` */
};

/* What another tool writes for one of a key's words. */
struct foreign_word {
    const char *foreign, *own;
};

struct key {
    const char *name;
    const char *help;
    const char *foreign_names;                /* what other tools call it, between spaces, for suggestions */
    const struct foreign_word *foreign_words; /* for suggestions; the last is empty */
    const char *foreign_advice; /* said after the suggestion, if one of `foreign_names` was written */
    size_t offset, size;
    int64_t min, max; /* of a number; for text, `min` is 1 if it may not be empty */
    struct words words;
    const struct table *table;
    const struct key *plain; /* of a map: reads a value that is no map, and leaves the other fields zero */
    enum key_type type;
    enum on_change on_change;
    enum probe_kind probe; /* a probe has exactly one of the keys that set this */
    bool is_required, never_default;
    bool matches_anywhere; /* of paths: a bare name, or one after `**`, stays relative */
    bool is_ordered;       /* of names: their order matters, and a repeat is an error */
};

struct table {
    const char *what; /* for messages: "a service" */
    const struct key *keys;
    size_t count;
    const void *initial;       /* the default fields, for a table of the file or of an entry */
    const char *foreign_names; /* other tools' keys that have no counterpart, each between spaces; or NULL */
    const char *foreign_advice;
};

struct env_file_fields {
    const char *path;
    bool is_required, expands;
};

struct env_files {
    struct env_file_fields *items;
    size_t count;
};

struct file_fields {
    const char *name;
    struct strings include;
    struct supervisor_fields {
        struct policy policy;
        enum restart_scope scope;
    } supervisor;
    struct log_settings logs;
    struct command_line on_failure;
};

/* A new key's field goes in `entry` or `service`. Any other must also be filled in by service_to_fields(). */
struct service_fields {
    struct entry entry;
    struct service service;
    struct probe_spec ready, health;
    struct stop_spec stop;
    struct process_attributes attributes;
    struct limits limits;
    struct watch watch;
    struct periodic_spec periodic;
    struct env_files env_files;
    struct log_settings logs;
};

struct group_fields {
    struct entry entry;
    struct group group;
};

struct dependency_fields {
    bool restart;
};

/* Indices into service_table, of the keys that its reader treats specially. */
enum service_key {
    SERVICE_COMMAND,
    SERVICE_DOTENV,
    SERVICE_ENV_FILE,
    SERVICE_ENV,
    SERVICE_READY,
    SERVICE_READY_TIMEOUT,
    SERVICE_HEALTH,
    SERVICE_RESTART,
    SERVICE_COOLDOWN,
    SERVICE_CREATES,
    SERVICE_ALLOW_FAILURE,
    SERVICE_REPLICAS,
    SERVICE_TEMPLATE,
    SERVICE_EVERY,
    SERVICE_FIRST_AFTER,
    SERVICE_SCHEDULE,
    SERVICE_TIMEZONE,
    SERVICE_CATCH_UP,
    SERVICE_RUN_TIMEOUT,
    SERVICE_PID_FILE,
    SERVICE_UPDATE,
    SERVICE_LIMITS,
    SERVICE_PORTS,
    SERVICE_LISTEN,
    SERVICE_LOGS,
};

extern const struct table file_table, service_table, group_table, rule_table, hook_table;

static inline int64_t word_value(const struct words *words, size_t index)
{
    return words->values ? words->values[index] : (int64_t)index;
}

/* For any key whose field is one number or boolean, or starts with a word. */
void key_store(const struct key *key, void *field, int64_t number);
int64_t key_fetch(const struct key *key, const void *field);
