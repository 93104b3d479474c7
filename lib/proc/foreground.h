/* Runs a program so that the caller's own caller cannot tell the two apart. The program shares the process
 * group, the terminal and the descriptors. It gets each signal once, the caller is suspended whenever it is,
 * and all that it leaves is killed when it or the caller ends. */
#pragma once

#include "proc/foreground_limits.h"
#include "proc/spawn.h"

/* Returns its status, as from wait(2). If it cannot be executed, the reason is on standard error, and the
 * code is 127 or 126, as in a shell. */
int foreground_run(const struct spawn_request *request, struct foreground_limits limits);
/* The exit code in such a status. If it names a signal, the caller dies of that instead, where it can. */
int foreground_pass_on(int status);
