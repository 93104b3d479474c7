/* Reads what a supervisor has left in a state folder, which takes no lock. Commands use the `run_` functions
 * that run.h declares. */
#pragma once

#include "run/journal.h"

/* Returns 0 or a negative errno: -ENOENT also for a journal from before the machine or the container last
 * started, since nothing of that is left. */
int stored_journal(const char *state_folder, struct journal_contents *out);
bool journal_process_is_alive(struct journal_process process);
