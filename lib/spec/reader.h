/* The state that the modules of the loader share, and how they report errors. After an error a field keeps
 * its default, so that reading can go on and find further errors. */
#pragma once

#include "spec/keys.h"
#include "spec/origin.h"

/* The variables that are visible to the value being read. */
struct scope {
    const char *service; /* NULL outside a service */
    int number;          /* of the instance, or 0 */
    bool sees_dotenv;
    bool keeps_ports;                /* `expand` leaves a port's variable as a KEPT reference */
    bool skips_variables;            /* values that use variables are not read */
    const char **env;                /* a set of variables in a growing array: the layers above `up`'s */
    const struct value *env_keys[2]; /* the service's `env` and the default one, for messages; or NULL */
    bool in_env;                     /* one of those two is being read */
    const struct value *listen;      /* the service's, or NULL */
    const char **ports; /* the COPPICE_PORT_ variables that it has used, as a growing array of K=V */
    struct arena arena; /* holds those */
};

/* Counts of substitutions. If reading a value leaves a count unchanged, the result does not depend on that
 * thing and can be reused. */
struct uses {
    size_t variables;
    size_t identity; /* the service's name or the instance's number */
    size_t number;   /* the instance's number */
};

struct reader;

/* Stands for the `$` of a reference that is kept for an observer, until it has escaped every other `${`. YAML
 * has no such text, since it is not UTF-8. */
#define KEPT "\xff"

/* Is shown each definition as it is read, while the reader's scope is that of the definition. */
struct observer {
    /* `name` is NULL for the top level of a file. `given` has an item for each key of the table: its value or
     * NULL. For a service, that includes the defaults, and the scope has the variables of `env_file`, but not
     * `env`. */
    void (*on_definition)(struct observer *observer, struct reader *reader, const struct table *table,
                          const char *name, const struct value *const *given);
    bool env_files_vary; /* for that service: by instance */
};

struct reader {
    const struct spec *spec;
    struct inputs *inputs; /* NULL once the spec is loaded */
    struct arena *arena;
    struct diag *diag;
    struct observer *observer; /* or NULL */
    int file;                  /* an index into spec.files: where the definition that is being read belongs */
    struct scope scope;
    size_t error_count;
    struct uses uses;
    size_t suggestion_work;
    struct text substituted, scratch;
    unsigned *list_of_entry, lists; /* for each entry, the last list that named it, to find repeats */
    struct address_owner {
        const char *key; /* an address of `listen` */
        const struct entry *entry;
    } * address_owners; /* a string map */
    bool reads_ahead;   /* see port_variables.h */
};

static inline const struct stack_file *reader_file(const struct reader *reader)
{
    return &reader->spec->files[reader->file];
}

void reader_release(struct reader *reader);
/* Returns false. */
bool reader_error(struct reader *reader, struct position at, const char *format, ...) PRINTF(3);
/* "'KEY' must be EXPECTED, not …". `text` is the value once substituted, or NULL if it is no scalar. */
bool reader_mismatch(struct reader *reader, const struct key *key, const struct value *value,
                     const char *text);
/* False once the budget for suggestions is spent: each one compares every candidate. */
bool reader_may_suggest(struct reader *reader, const char *typed, size_t candidates);
/* "; did you mean 'WORD'?", or nothing for NULL. It lasts until the next call. */
const char *reader_suggest(struct reader *reader, const char *word);
