/* Replacing this process's program with another, which keeps its pid, children, arguments and environment. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

/* A file without a name that holds these contents, to be read from its start. -1 and errno on failure. */
int replace_make_file(const struct text *contents);
/* The new program inherits `state_fd` and the growing array `fds`. Returns a negative errno, with nothing
 * changed, if it cannot be executed. */
int replace_program(const char *program, int state_fd, const int *fds);
/* In the new program, that `state_fd`; in any other, -1. Call it before anything reads the environment. */
int replace_state_fd(void);
/* Sets whether a descriptor stays open in a program that is executed. */
void replace_let_inherit(int fd, bool is_inherited);
