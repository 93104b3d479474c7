/* From a definition to a request for a process: its words, environment, user and limits. */
#pragma once

#include "proc/spawn.h"
#include "run/supervisor.h"

struct launch {
    struct spawn_request request;
    struct resource_limit limits[LIMIT_COUNT];
    const char **words, **variables;
    struct arena arena;
};

#define AUTO_LAUNCH AUTO(launch_release)

/* The environment of `up` as a set, less what is addressed to coppice itself. A growing array. */
const char **launch_inherit(const char *const *environment, struct arena *arena);

/* For a zeroed launch. `args` is a growing array of further arguments. False after explaining in `problem`.
 */
bool launch_prepare(struct launch *launch, const struct supervisor *supervisor, const struct spec *spec,
                    const struct service *service, const struct command_line *command, char **args,
                    struct text *problem);
/* Adds a variable, over any that it has. */
void launch_set(struct launch *launch, const char *name, const char *value);
void launch_release(struct launch *launch);
