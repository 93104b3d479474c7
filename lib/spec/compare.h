/* What differs between two definitions of a service or group, and whether a process would notice.
 * Each key's row in keys.c says what a change of it needs. */
#pragma once

#include "spec/spec.h"

struct spec_change {
    bool needs_restart;
    /* Growing arrays, NULL if empty. They stay valid after the specs are freed. */
    const char **keys;      /* in table order; any change of the resulting environment is `env` */
    const char **variables; /* sorted names of the variables that differ, in any instance */
    struct arena arena;
};

/* Compares values after defaults and substitution, so the order of keys and of edges makes no difference.
 * A service that becomes a group, or the reverse, needs a restart and differs in `command` and `children`.
 * Of a template, instances 1 and 2 are compared. */
struct spec_change spec_compare(const struct spec *old_spec, const struct entry *old_entry,
                                const struct spec *new_spec, const struct entry *new_entry);
/* For one instance, which spares reading all the others. */
bool spec_same_health(const struct spec *old_spec, const struct service *old, const struct spec *new_spec,
                      const struct service *new);
/* The top-level keys whose values differ, other than those that define services, as a growing array. */
const char **spec_compare_settings(const struct spec *old, const struct spec *new);
bool spec_change_has_key(const struct spec_change *change, const char *key);
void spec_change_release(struct spec_change *change);
