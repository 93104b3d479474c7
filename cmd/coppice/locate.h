/* Finding the stack that a command means, without reading its file. */
#pragma once

#include "base/arena.h"
#include "command.h"
#include "control/client.h"

/* From --name, the first --file, or the file that is found. A --name that no stack was started with may be
 * the display name of one that runs. The folder need not exist, and the caller frees it. NULL, after saying
 * why, if nothing identifies a stack: exit with EXIT_NO_STACK. */
char *locate_state_folder(const struct cli_args *cli);

/* If the file that `state_folder` belongs to is running under a --name, that name, which the caller frees.
 * Otherwise NULL. */
char *locate_name_of_file(const char *state_folder);
/* Prints that no stack is running, followed by `detail` unless that is NULL. Returns the exit code. */
int locate_fail(const char *state_folder, const char *detail);
/* EXIT_DONE if a supervisor listens there. Otherwise the exit code, after saying why. */
int locate_connect(const char *state_folder, const char *detail, struct client *client);
int locate_running(const char *state_folder, const char *detail);
/* The result of a `status` request, or NULL if no supervisor answers soon. */
json_t *locate_status(const char *state_folder);

/* As locate_running, but a stack that has left events need not be running. */
int locate_history(const char *state_folder, const char *lack);
