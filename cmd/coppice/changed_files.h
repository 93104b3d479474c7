/* Whether the files on disk differ from those that a stack runs. */
#pragma once

#include "control/protocol.h"

/* The files that differ, as a list. If there are any, it also says so on standard error. */
json_t *changed_files_note(const char *state_folder);
