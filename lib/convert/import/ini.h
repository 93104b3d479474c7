/* INI as Python's configparser reads it for supervisord: keys in any case, before `=` or `:`; a value goes on
 * over lines that are indented further; `;` or `#` after white space starts a comment, even inside quotes;
 * a repeated section or key overrides. */
#pragma once

#include "convert/import/model.h"

struct ini_option {
    const char *key, *value;
    struct position at;
    bool used;
};

struct ini_section {
    const char *key; /* its name */
    struct position at;
    struct ini_option *options; /* a string map */
};

struct ini {
    struct ini_section *sections; /* a string map, in file order */
};

void ini_read(struct model *model, struct ini *ini, const char *path, struct position named_at);
void ini_release(struct ini *ini);
