/* Follows `include`, and fills in spec.files. */
#pragma once

#include "spec/reader.h"

enum { INCLUDE_MAX_FILES = 10000, INCLUDE_MAX_DEPTH = 64 };

/* The document of each of spec.files, as a growing array whose first item is `root`. A file that is included
 * twice counts once. NULL if a file cannot be read. */
const struct value **read_includes(struct reader *reader, struct spec *spec, const char *first_file,
                                   const struct value *root, struct arena *documents);
