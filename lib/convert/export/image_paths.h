/* Paths as text alone: those of an image cannot be looked up on this machine. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* The relative path from one absolute folder to an absolute path; "." if they are the same. */
const char *path_between(const char *folder, const char *path, struct arena *arena);
/* `path`, from `folder` unless it is absolute, without "." and "..". NULL if it climbs above its start. The
 * root is "". */
const char *path_joined(const char *folder, const char *path, struct arena *arena);
/* Whether it has no variable, and can stand in a manifest and in a comment. */
bool path_is_fixed(const char *path);
