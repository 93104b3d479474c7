/* YAML as a person would type it: with comments, short lists on one line, and quotes only where some reader
 * would otherwise see something other than the text. libyaml's emitter can write no comments. */
#pragma once

#include "base/arena.h"
#include "base/diag.h"

enum item_kind { ITEM_TEXT, ITEM_BARE, ITEM_LIST, ITEM_MAP }; /* bare: a number or a boolean */

struct item {
    enum item_kind kind;
    const char *key, *text;
    const char *comment;       /* for the lines above it */
    bool may_flow;             /* a map that goes on one line if it is short */
    bool has_blank_line_above; /* by an empty line above it */
    bool is_omitted;           /* it is left out, being the default */
    struct position from;
    struct item *children, *prev, *next; /* a utlist */
};

/* `parent` may be NULL, and so may `key` in a list. */
struct item *item_add(struct arena *arena, struct item *parent, enum item_kind kind, const char *key,
                      const char *text);

/* `origins` is a growing array that gets, for each line, the `from` of the nearest item that has one. */
void yaml_write(const struct item *root, struct text *out, struct position **origins);
