/* Patterns for paths: `*`, `?`, `[a-z]` and `{one,other}` within a name, and `**` for any number of folders.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the start of an absolute path that is no pattern: whole names, which either exist as they are
 * written or have no special character. */
size_t glob_literal_length(const char *path);

enum glob_match {
    GLOB_NONE,
    GLOB_DEEPER, /* only something below the path could match */
    GLOB_WHOLE,  /* the path matches, or a folder above it does */
};

/* Both are relative. The empty pattern matches everything. */
enum glob_match glob_match(const char *pattern, const char *path);
