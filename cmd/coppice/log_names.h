/* From the names that a user gives to the logs that they mean. */
#pragma once

#include "base/arena.h"
#include "command.h"
#include "spec/name_index.h"

/* The service or instance whose log this is (api for api.log.2), in the arena; NULL for any other file. */
const char *log_owner(const char *file, struct arena *arena);
/* Every service or instance that has a log in the folder, sorted, as a growing array. */
const char **log_owners(const char *folder, struct arena *arena);
/* Whether `owner` is one of the names, or an instance of one; true if there are none. */
bool log_owner_is_wanted(const char *owner, const struct name_index *names);

/* Adds the services that the arguments mean to `out`. Returns an exit code, after
 * printing an error for a name that is in neither the logs, the status nor the events. */
int log_names_resolve(const struct cli_args *cli, const char *state_folder, const char **owners,
                      struct arena *arena, struct name_index *out);
