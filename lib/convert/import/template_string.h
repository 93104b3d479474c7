/* Each format has its own syntax for variables, and coppice has two: one in values, one in scripts. A
 * template string is the neutral form between them. It is a UTF-8 string in which every byte stands for
 * itself, `$` included, except for references to the model's variables: the byte 0xFF, an index, and the byte
 * 0xFE. Neither byte occurs in UTF-8, so template strings can be joined, split and quoted as ordinary
 * strings. */
#pragma once

#include "convert/import/model.h"

#define REFERENCE_OPEN '\xFF'
#define REFERENCE_CLOSE '\xFE'

/* As a shell's ${NAME SIGN OPERAND}, where SIGN is one such as ":-"; or, without a name, the number of the
 * replica. */
struct variable_reference {
    const char *name, *sign, *operand; /* the operand is a template string; both may be empty */
    struct position at;
    bool is_bare;     /* it was written $NAME */
    int first, width; /* the first replica's number, and the digits to which it is padded */
};

/* Text from outside, which may not be UTF-8. */
const char *template_string_literal(struct model *model, const char *bytes);
const char *template_string_variable(struct model *model, struct variable_reference variable);
/* From text with $NAME, ${NAME}, ${NAME:-default} and their like, where $$ is a dollar. A value that the old
 * tool found in a dotenv file, and that coppice will not, is written into the result. */
const char *template_string_parse(struct model *model, const char *text, struct position at);
/* The same for a value in a dotenv file, which sees `scope`. */
const char *template_string_parse_in(struct model *model, struct variable_scope *scope, const char *text,
                                     struct position at);
/* The value of a name that is written alone; NULL if coppice passes it on by itself, or if it has none. */
const char *template_string_passed_on(struct model *model, struct variable_scope *scope, const char *name,
                                      struct position at);

/* The variable to which `*cursor` refers, which it then passes; NULL if it points to anything else. */
const struct variable_reference *template_string_next_variable(const struct model *model,
                                                               const char **cursor);
bool template_string_is_constant(const char *template_string);
bool template_string_is_one_variable(const char *template_string);
/* Whether it numbers replicas otherwise than COPPICE_REPLICA does. */
bool template_string_needs_arithmetic(const struct model *model, const char *template_string);
/* A copy, in which, if it is one variable with no default, `fallback` is that default. */
const char *template_string_with_default(struct model *model, const char *template_string,
                                         const char *fallback);

/* Its value in the present environment, for the instance of that number. */
const char *template_string_expand(struct model *model, const char *template_string, int instance);
/* The same, with a warning if `key` thereby stops following a variable. NULL if that variable is not set. */
const char *template_string_freeze(struct model *model, const char *template_string, const char *key,
                                   struct position at);
