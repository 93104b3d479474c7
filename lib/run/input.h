/* A service's terminal and its standard input. The supervisor holds a descriptor of neither, so both outlive
 * it: input goes through a named pipe, and a relay process holds the terminal's master side. */
#pragma once

#include "run/invocation.h"

/* Gives the launch what `tty` and `stdin_open` ask for, once its output is open. `held` gets a descriptor, or
 * -1, to close after the spawn. */
bool input_prepare(struct invocation *invocation, struct launch *launch, int *held, struct text *problem);
/* For a process that has a terminal. False if it has let go of that. */
bool input_resize(const struct invocation *invocation, int rows, int columns);
