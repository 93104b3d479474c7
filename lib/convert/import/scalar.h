/* Settings that a reader must understand, and cannot pass on as text. Each function reports what it cannot
 * read, and then gives the fallback; so it does for a setting that is absent. */
#pragma once

#include "convert/import/model.h"

struct scalar {
    const char *key;
    const char *template_string; /* NULL if it is absent */
    struct position at;
};

/* With its variables fixed as they are now. */
const char *scalar_text(struct model *model, struct scalar scalar);
int scalar_number(struct model *model, struct scalar scalar, int lowest, int highest, int fallback);
bool scalar_flag(struct model *model, struct scalar scalar, bool fallback);
millis scalar_seconds(struct model *model, struct scalar scalar, millis fallback);
millis scalar_duration(struct model *model, struct scalar scalar, millis fallback);
int scalar_signal(struct model *model, struct scalar scalar);
/* The index of its word among `choices`, which end with NULL. Case is ignored, and `-` is `_`. */
int scalar_choice(struct model *model, struct scalar scalar, const char *const *choices, int fallback);

/* For a key that the reader did not use: what coppice does in its place. A list ends with a NULL key. */
struct hint {
    const char *key; /* a pattern for fnmatch */
    const char *advice;
};

#define OWN_LOGS "coppice keeps and rotates the output; see 'coppice logs'"

void warn_left_out(struct model *model, const char *key, struct position at, const struct hint *hints);
/* Refuses, with a warning, a name that no variable can have. */
void add_setting(struct model *model, struct model_settings *settings, struct model_setting setting);

/* Each adds a setting if the scalar is given and, for a size, is not 0. Sizes such as 10m are in powers of
 * two. */
void set_size(struct model *model, struct model_settings *settings, const char *name, struct scalar size);
void set_number(struct model *model, struct model_settings *settings, const char *name, struct scalar number);

#define STRICTER_BOOT "boot is stricter: a service that fails during it stops the whole stack, where "
#define KEEP_GOING "; for that, use 'coppice up --keep-going'"

/* How long a probe may go on failing, but no more than a year. */
millis probe_budget(millis delay, millis period, int failures);
/* Each comes as near as coppice can, and warns of the difference. */
void set_restart_count(struct model *model, struct model_service *service, struct scalar count);
void set_restart_delay(struct model *model, struct model_service *service, millis delay, struct position at);
