/* A socket without a file, named after the state folder, which a supervisor holds. It shows that the stack is
 * running even if the folder has been deleted, and a connection to it makes the supervisor repair the folder.
 */
#pragma once

#include <stdbool.h>

/* Returns the listening socket; -EBUSY if a supervisor of this user holds it; or another negative errno. */
int guard_take(const char *state_folder);
/* True if a supervisor holds it, and has now repaired the folder or ended. */
bool guard_ask_for_repair(const char *state_folder);
