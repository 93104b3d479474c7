#pragma once

#include "base/memory.h"

/* Prints "coppice: MESSAGE" to standard error, and returns `code`. */
int fail(int code, const char *format, ...) PRINTF(2);
