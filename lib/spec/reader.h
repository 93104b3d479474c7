/* What the parts of the loader share. A reader turns the document's values into fields of a draft, and
 * reports what is wrong with them. After a fault the field keeps its default, so that reading can go on. */
#pragma once

#include "spec/keys.h"
#include "spec/origin.h"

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
