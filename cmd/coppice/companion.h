/* coppice-top and coppice-web, which `top` and `web` hand over to. */
#pragma once

/* Executes `program`, which is installed beside this one, with COPPICE_STATE_DIR set. `extra_args` ends with
 * NULL, or is NULL. Returns only if it cannot, with the exit code, after saying why. */
int exec_companion(const char *program, const char *state_folder, char *const extra_args[]);
