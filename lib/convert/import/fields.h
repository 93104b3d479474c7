/* A map of a YAML source, which may lie over others: those of overridden files and of extended services. It
 * notes which keys were asked for, so that none is dropped without a warning. A null counts as absent. */
#pragma once

#include "convert/import/scalar.h"

enum { MAX_CHAIN = 32 }; /* of files or services that include or extend one another */
#include "spec/document.h"

struct layers {
    const struct pair **items; /* the lowest first */
    size_t count;
};

struct values {
    const struct value **items;
    size_t count;
};

struct field {
    const char *key;
    struct layers layers;
    bool used;
};

struct fields {
    struct model *model;
    struct field *index; /* a string map, in file order */
};

#define AUTO_FIELDS AUTO(fields_release)

/* Lays a map over those that are there. Anything else but a null is an error about `key`. */
void fields_add(struct fields *fields, const char *key, const struct value *map);
/* The maps under this key. */
struct fields fields_of(struct fields *fields, const char *key);
/* Warns of each key that nobody has asked for, other than x-*. */
void fields_warn_unused(struct fields *fields, const struct hint *hints);
void fields_release(struct fields *fields);

/* Without counting as a use. */
const struct pair *field_peek(struct fields *fields, const char *key);
const struct pair *field(struct fields *fields, const char *key);
struct layers field_layers(struct fields *fields, const char *key);
struct scalar field_scalar(struct fields *fields, const char *key);
/* The items of every layer's list, lowest first; a scalar is a list of one. */
struct values field_items(struct fields *fields, const char *key);
/* From maps, or from lists of NAME=VALUE. */
void field_settings(struct fields *fields, const char *key, struct model_settings *settings);

/* With its variables read. */
struct scalar value_scalar(struct model *model, const char *key, const struct value *value);
/* The template strings of a list. */
struct strings value_words(struct model *model, const char *key, const struct value *list);
/* A path as seen from the first file's folder, where those in an overriding file start too. */
const char *scalar_path(struct model *model, struct scalar path);

/* Warns of NAME.override.yaml, which both tools read without being told. */
void warn_of_implicit_files(struct model *model);
