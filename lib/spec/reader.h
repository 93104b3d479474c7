/* What the parts of the loader share. A reader turns the document's values into fields of a draft, and
 * reports what is wrong with them. After a fault the field keeps its default, so that reading can go on. */
#pragma once

#include "spec/document.h"
#include "spec/keys.h"
#include "spec/name_index.h"

/* What a spec keeps of its inputs, to find names and to read further instances. The maps are by string. */
struct origin {
    struct name_index names; /* of spec.entries */
    struct peer_index {
        const char *key; /* COPPICE_HOST_NAME; made when one is first used */
    } * peers;
    struct env_file {
        const char *key; /* the path */
        struct strings variables;
    } * env_files;
    struct instance_source {
        const char *key; /* the name of a service whose values depend on the instance */
        struct value map;
    } * sources;
    const struct value **defaults; /* for each key of service_table, or NULL */
    struct strings environment;    /* of `up` */
    bool has_ports;                /* some service has */
    struct arena arena;
};

/* Whose variables a value sees. */
struct scope {
    const char *service; /* NULL outside a service */
    int number;          /* of the instance, or 0 */
    bool sees_dotenv;
    bool is_unknown;                /* values that use variables are passed over */
    const char **env;               /* a set of variables in a growing array: the layers above `up`'s */
    const struct value *written[2]; /* the service's `env` and the default one, for messages; or NULL */
    bool in_env;                    /* one of those two is being read */
};

/* Counts of what values have used. Where one has not moved, a result holds for other services or instances.
 */
struct uses {
    size_t variables;
    size_t identity; /* which service or instance it is */
    size_t number;
};

struct reader {
    const struct spec *spec;
    struct inputs *inputs; /* NULL once the spec is loaded */
    struct arena *arena;
    struct diag *diag;
    struct scope scope;
    size_t faults;
    struct uses uses;
    size_t suggestion_work;
    struct text substituted, answer;
    unsigned *list_of_entry, lists; /* for each entry, the last list of names that had it */
};

void reader_release(struct reader *reader);
/* Returns false. */
bool reader_fault(struct reader *reader, struct position at, const char *format, ...) PRINTF(3);
/* "'KEY' must be EXPECTED, not …". `text` is the value once substituted, or NULL if it is no scalar. */
bool reader_mismatch(struct reader *reader, const struct key *key, const struct value *value,
                     const char *text);
/* Suggestions cost a look at every candidate, so a file with very many faults goes without. */
bool reader_may_suggest(struct reader *reader, const char *typed, size_t candidates);
/* "; did you mean 'WORD'?", or nothing for NULL. It lasts until the next call. */
const char *reader_suggest(struct reader *reader, const char *word);

/* Sets `given`, which comes zeroed, for each key of the table that the map has, and reports other keys and
 * missing ones. `owner` is the name of the service or group that the map defines, or NULL. */
bool read_keys(struct reader *reader, const struct table *table, const struct value *owner,
               const struct value *map, bool is_defaults, const struct value **given);
/* Reads one key's value into its field of the draft. `value` may be NULL. */
bool read_value(struct reader *reader, const struct key *key, const struct value *value, void *draft);
/* Both of those, for every key. */
bool read_map(struct reader *reader, const struct table *table, const struct value *owner,
              const struct value *map, void *draft);

/* scope.c */

/* A scalar once it is substituted, until the next call. NULL after a fault, or if the scope is unknown. */
const char *read_text(struct reader *reader, const struct key *key, const struct value *value);
/* From the layers of the environment alone. */
const char *scope_get(const struct reader *reader, const char *name);
bool scope_check_script(struct reader *reader, const struct value *script);

/* scalars.c */

bool read_number(struct reader *reader, const struct key *key, const struct value *value, int64_t *out);
bool read_path(struct reader *reader, const struct key *key, const struct value *value, const char **out);
bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *out);

/* probe.c */

bool read_address(struct reader *reader, const struct key *key, const struct value *value,
                  struct probe_spec *probe);
bool read_url(struct reader *reader, const struct key *key, const struct value *value,
              struct probe_spec *probe);
bool read_pattern(struct reader *reader, const struct key *key, const struct value *value, const char **out);
/* Exactly one of the keys must say what kind of probe it is. */
bool read_probe_kind(struct reader *reader, const struct table *table, const struct value *map,
                     const struct value *const *given, struct probe_spec *probe);

/* env.c */

/* A set of variables. Those in `overridden` are left out rather than substituted; equal ones in `known` are
 * shared. */
bool read_env(struct reader *reader, const struct value *value, struct strings overridden,
              struct strings known, struct strings *out);
/* Lays the variables of the file over the scope's. */
void read_env_file(struct reader *reader, const char *path, struct position at);
/* The .env beside the file, less what the environment of `up` overrides. */
struct strings read_dotenv(struct reader *reader);
/* Whether `env`, as it is written, sets the variable. */
bool env_has(const struct value *env, const char *name);
