/* Telling whether a process is one of a tree's. */
#pragma once

#include "proc/process_tree.h"

enum membership { MEMBERSHIP_UNKNOWN, MEMBERSHIP_INSIDE, MEMBERSHIP_OUTSIDE };

/* Unknown if the process has gone, or is hidden from this one. */
enum membership membership_of(pid_t pid, const struct process_tree *tree);
