/* The manual and the completions, each written from the table of commands. */
#pragma once

#include "base/text.h"
#include "command.h"

void manual_roff_overview(struct text *out);
void manual_roff_command(const struct command *command, struct text *out);
void manual_markdown(struct text *out);

void completions_bash(struct text *out);
void completions_zsh(struct text *out);
void completions_fish(struct text *out);
