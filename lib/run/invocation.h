/* Makes and frees an invocation, connects its output, and runs commands in its name. */
#pragma once

#include "run/launch.h"
#include "run/unit.h"

/* In the given slot or, if that is UNSET, in a free one. */
struct invocation *invocation_new(struct unit *unit, invocation_id id, int slot);
/* Leaves any process running. */
void invocation_free(struct invocation *invocation);

void invocation_set_state(struct invocation *invocation, enum invocation_state state);
/* Replaces any instruction that it has yet to carry out. */
void invocation_instruct(struct invocation *invocation, enum instruction_kind instruction);
/* Takes its definition from this config. If that is invalid for the instance, it says why in `problem`. */
bool invocation_define(struct invocation *invocation, struct config *config, struct text *problem);

/* Opens its pipe. */
bool invocation_open_output(struct invocation *invocation, struct text *problem);
/* Decides who gets its lines: the log, the console and its probe. */
void invocation_route_output(struct invocation *invocation);

/* As launch_prepare, with the variables that name the service. */
bool invocation_prepare(struct invocation *invocation, const struct command_line *command, char **args,
                        struct launch *launch, struct text *problem);
/* Runs a command with the service's user, folder and environment. Its output goes to `aside` or, if that is
 * NULL, to the service's log. */
struct helper_process *invocation_run(struct invocation *invocation, const struct command_line *command,
                                      struct capture *aside, helper_callback *on_done, void *context,
                                      struct text *problem);
/* True if its main process is a shell that stays, so that a signal must go to the whole process group. */
bool invocation_has_shell(const struct invocation *invocation);
