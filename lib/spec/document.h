/* The stack's files as one tree: aliases followed, `<<` merged and overlays applied, but nothing checked
 * against the table of keys, and nothing substituted. An alias shares the values of its anchor. */
#pragma once

#include "spec/inputs.h"
#include "spec/value.h"

enum {
    DOCUMENT_MAX_BYTES = 64 << 20,
    DOCUMENT_MAX_DEPTH = 64,
    DOCUMENT_MAX_NODES = 5000000, /* these two, once aliases are expanded */
    DOCUMENT_MAX_TEXT = 256 << 20,
};

/* Builds the tree in the arena; its root is a map. After an error that it can read past, such as a duplicate
 * key, it returns -EINVAL and a tree all the same; otherwise `*out` is NULL on failure. */
int document_load(struct inputs *inputs, struct arena *arena, const struct value **out, struct diag *diag);

/* The same, but positions borrow their file names from `files`, which inputs_copy_files made. */
int document_load_files(struct inputs *inputs, const char *const *files, struct arena *arena,
                        const struct value **out, struct diag *diag);

/* As document_load, for another tool's file, whose values may have the tags !reset and !override. */
int document_load_foreign(struct inputs *inputs, struct arena *arena, const struct value **out,
                          struct diag *diag);
