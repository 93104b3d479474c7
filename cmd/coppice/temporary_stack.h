/* A stack that is up just for one `run`. Its supervisor is a child, and stops when this process ends. */
#pragma once

#include "plan/stack.h"

/* Returns when no such stack is in this folder, or at once inside the `run` that it is for. */
void temporary_stack_await_other(const char *state_folder);
/* The same, but no other `run` gets further until the returned descriptor, which may be -1, is closed. */
int temporary_stack_take_turn(const char *state_folder);

/* Marks the environment, which a `run` inside this one inherits. Call it before the stack is loaded. */
void temporary_stack_claim(void);
/* Starts a supervisor with nothing selected, and returns an exit code once it listens. `name` may be NULL. */
int temporary_stack_begin(const char *state_folder, const char *name, struct inputs *inputs,
                          struct stack stack);
/* Stops it, if there is one, and waits for that. So do INT, TERM and HUP, before they end this process. */
void temporary_stack_end(void);
