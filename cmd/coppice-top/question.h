/* A change that waits for the user's yes, and what the supervisor forecasts that it would do. */
#pragma once

#include <stdbool.h>

#include "control/protocol.h"

struct question {
    char *action, *name;
    json_t *effects; /* NULL until the supervisor has answered */
    bool is_repeated;
};

/* From the result of `impact`: an object that gives, for each service but `name`, the key of the list that
 * describes it best. */
json_t *effects_on_others(const json_t *impact, const char *name);
/* False also for a service that is only affected, and runs on. */
bool effects_change(const json_t *effects, const char *name);
/* Equal for equal effects, in any order. 0 if there are none. */
json_int_t effects_hash(json_t *effects);

void question_release(struct question *question);
