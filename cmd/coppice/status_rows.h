/* What `status` does to the supervisor's answer before it prints it. */
#pragma once

#include "command.h"
#include "control/protocol.h"

/* Leaves the rows, and the parts of the tree, that the command line names. Returns an exit code. */
int status_keep_named(json_t *status, const struct cli_args *cli);
/* Adds cpu_percent, cpu_seconds, memory_bytes and processes to each row that has a process. It takes a
 * moment. */
void status_measure(json_t *status);
