/* The stack's boot and end, as `up` and its caller see them: the time limit of boot, the message that says
 * why the stack ended, the exit code, and what systemd is told. */
#pragma once

#include "run/supervisor.h"

void stages_open(struct supervisor *supervisor);
/* Boot has begun. */
void stages_limit_boot(struct supervisor *supervisor);
/* It has ended under the program before this one. */
void stages_skip_boot(struct supervisor *supervisor);
/* Takes ACTION_BOOTED, ACTION_SHUTTING_DOWN and ACTION_FINISH, and ignores the rest. */
void stages_follow(struct supervisor *supervisor, const struct action *action);
/* During boot, this makes the boot count as failed, although the stack keeps going. */
void stages_note_update_failure(struct supervisor *supervisor, const char *words);
/* Notes a signal that ends the stack. False if an earlier one has already. */
bool stages_note_signal(struct supervisor *supervisor, int signal);
/* Call it when a turn's output has gone out. After boot, this lets `up -d` return. */
void stages_end_turn(struct supervisor *supervisor);

/* True after a signal or `down`. */
bool stages_was_told_to_stop(const struct supervisor *supervisor);
bool stages_is_finished(const struct supervisor *supervisor);
int stages_exit_code(const struct supervisor *supervisor);
/* Why the stack has failed, or "". */
const char *stages_failure(const struct supervisor *supervisor);
void stages_close(struct supervisor *supervisor);
