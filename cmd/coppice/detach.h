/* Going into the background, while whoever started us still sees the boot and gets its exit code. */
#pragma once

#include <stdbool.h>

/* Forks. The child gets true, and its standard error goes to the parent's until detach_complete. The parent
 * waits for that or for the child's exit, and then gets false, with the exit code in `code`. */
bool detach_begin(int *code);
void detach_complete(int code);
