/* The core decides when the stack has booted, is shutting down and has finished. This module does what
 * follows from those stages outside the core: it enforces `up --timeout`, lets `up -d` return, notifies
 * systemd, and chooses the exit code and the last message. */
#pragma once

#include "run/supervisor.h"

void stages_open(struct supervisor *supervisor);
/* Starts the timer of `up --timeout`. Call it after core_boot. */
void stages_limit_boot(struct supervisor *supervisor);
/* For a stack that has booted already, before an upgrade. */
void stages_skip_boot(struct supervisor *supervisor);
/* Takes ACTION_BOOTED, ACTION_SHUTTING_DOWN and ACTION_FINISH, and ignores the rest. */
void stages_follow(struct supervisor *supervisor, const struct action *action);
/* An update has failed. If that was during boot, the boot is reported as failed with these words, although
 * the stack keeps running. */
void stages_note_update_failure(struct supervisor *supervisor, const char *words);
/* Notes a signal that ends the stack. True if it is the first. */
bool stages_note_signal(struct supervisor *supervisor, int signal);
/* Call it when an iteration's output has gone out. After boot, this lets `up -d` return. */
void stages_end_iteration(struct supervisor *supervisor);

/* True after a signal or `down`. */
bool stages_was_told_to_stop(const struct supervisor *supervisor);
bool stages_is_finished(const struct supervisor *supervisor);
int stages_exit_code(const struct supervisor *supervisor);
/* The message that says why the stack has failed, or "". */
const char *stages_failure(const struct supervisor *supervisor);
void stages_close(struct supervisor *supervisor);
