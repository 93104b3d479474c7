/* Conservative guesses about a shell command, made without parsing it in full. */
#pragma once

#include "spec/spec.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* The program that it surely runs first, to be freed; or NULL. */
char *script_first_program(const char *script);
/* Whether it is one command, to which words can be added. */
bool script_is_one_command(const char *script);
/* Whether that command is a program, so that the shell can become that program. */
bool script_is_one_program(const char *script);
/* Whether it has "$@", "$1" or the like. */
bool script_mentions_arguments(const char *script);
/* Whether a shell may leave this K=V out of its programs' environment, as dash does if K is no identifier. */
bool script_may_drop(const char *variable);
/* A warning, to be freed, if the service's command may lose a variable in that way, or gets a port's as mere
 * text; or NULL. */
char *script_variable_warning(const struct spec *spec, const struct service *service);
