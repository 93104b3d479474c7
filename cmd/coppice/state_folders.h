#pragma once

#include "base/arena.h"

/* The state folders of this user's stacks, running or not, as a growing array. */
const char **state_folders_list(struct arena *arena);
