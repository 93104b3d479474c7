/* Finding the stack that a command means, without reading its file. */
#pragma once

#include "base/arena.h"
#include "command.h"
#include "control/client.h"

/* From --name, the first --file, or the file that is found. A --name that no stack was started with may be
 * the display name of one that runs. The folder need not exist, and the caller frees it. NULL, after saying
 * why, if nothing identifies a stack: exit with EXIT_NO_STACK. */
char *locate_state_folder(const struct cli_args *cli);

/* The state folders of this user's stacks, running or not, as a growing array. */
const char **locate_all(struct arena *arena);
/* The name under which --name runs the file that `state_folder` belongs to, to be freed; or NULL. */
char *locate_namesake(const char *state_folder);
/* Says that no stack is running and, unless it is NULL, what `besides` says. Returns the exit code. */
int locate_fail(const char *state_folder, const char *besides);
/* EXIT_DONE if a supervisor listens there. Otherwise the exit code, after saying why. */
int locate_connect(const char *state_folder, const char *besides, struct client *client);
int locate_running(const char *state_folder, const char *besides);
/* The result of a `status` request, or NULL if no supervisor answers soon. */
json_t *locate_status(const char *state_folder);

/* Becomes `program`, which is installed beside this one, with COPPICE_STATE_DIR set. `extra_args` ends with
 * NULL, or is NULL. Returns only if it cannot, with the exit code, after saying why. */
int exec_companion(const char *program, const char *state_folder, char *const extra_args[]);
