/* Command lines: from template strings to words, and back. */
#pragma once

#include "convert/import/model.h"

enum splitting { SPLIT_AS_PYTHON, SPLIT_AS_COMPOSE };

/* Splits a command that its tool ran with no shell, after it had filled in the variables. One that stands
 * alone, or whose value has spaces, may hold any number of words, so a command that has one becomes a script.
 */
struct command_line shell_split(struct model *model, enum splitting splitting, const char *template_string,
                                struct position at);

/* A piece of script that is exactly this word. */
const char *shell_quote(struct model *model, const char *word);
/* The same, always in single quotes, which leave a script easier to read. */
const char *shell_quote_script(struct model *model, const char *script);
/* A piece of script that is exactly these words. */
const char *shell_words(struct model *model, const struct command_line *command);
/* A command that is the one followed by the other; both come from lists or from shell_split. */
struct command_line shell_concatenate(struct model *model, struct command_line first,
                                      struct command_line second);

/* Whether the script has anything that /bin/sh may take otherwise than bash does. */
bool shell_needs_bash(const struct model *model, const char *script);
