#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* Prints "coppice: MESSAGE" to standard error, and returns `code`. */
int fail(int code, const char *format, ...) PRINTF(2);
/* The same, with the error's code in the control protocol, where the exit code does not imply it. */
int fail_as(int code, const char *protocol_code, const char *format, ...) PRINTF(3);
/* Prints the same line for what is no failure, and so never as JSON. */
void note(const char *format, ...) PRINTF(1);

/* From now on, a message with an exit code other than 0 is printed as a failure of the control protocol. */
void fail_in_json(void);
bool fail_is_in_json(void);
