/* Conservative guesses about a shell command, made without parsing it in full. */
#pragma once

#include <stdbool.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* The program that it surely runs first, to be freed; or NULL. */
char *script_first_program(const char *script);
/* Whether it is one command, to which words can be added. */
bool script_is_one_command(const char *script);
/* Whether that command is a program, so that the shell can become that program. */
bool script_is_one_program(const char *script);
