#pragma once

#include "base/arena.h"
#include "base/diag.h"
#include "spec/spec.h"
#include "spec/substitute.h"

/* Names the stack files. In a .env it is addressed to coppice alone, since its paths start at that folder. */
#define FILES_VARIABLE "COPPICE_FILE"

/* A dotenv file as K=V, sorted by K, each once, in the arena. Values are literal: nothing is substituted in
 * them. After a bad line it returns -EINVAL, with the good lines in `out` all the same. */
int dotenv_parse(const char *file, const struct text *contents, struct arena *arena, struct strings *out,
                 struct diag *diag);
/* The same, but outside single quotes $NAME and ${…} are filled in, from the lines above or else by `lookup`,
 * and $$ is a $. */
int dotenv_expand(const char *file, const struct text *contents, variable_lookup *lookup, void *context,
                  struct arena *arena, struct strings *out, struct diag *diag);
