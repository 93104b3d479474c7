/* What the commands that read the stack file share. */
#pragma once

#include "command.h"
#include "core/core.h"
#include "plan/stack.h"

/* The files that the command line means, then NULL, in the arena. NULL, after saying so, if
 * there is none. */
const char **load_paths(const struct cli_args *cli, struct arena *arena);

/* Of those files, with the environment and the profiles that are asked for. */
struct inputs *load_inputs_of(const struct cli_args *cli, const char *const *paths);
/* Both steps. NULL if there is no file, which only the first says. */
struct inputs *load_inputs(const struct cli_args *cli);
struct inputs *load_inputs_if_any(const struct cli_args *cli);
/* Returns EXIT_DONE or, with the errors in `diag`, EXIT_USAGE. */
int load_from_inputs(const struct cli_args *cli, struct inputs *inputs, struct stack *out, struct diag *diag);

/* Returns EXIT_DONE or, after printing every error, EXIT_USAGE. */
int load_stack(const struct cli_args *cli, struct stack *out);
/* The same, but errors and warnings go to `diag`. */
int load_stack_quietly(const struct cli_args *cli, struct stack *out, struct diag *diag);

/* To standard error, in colour if that is a terminal that wants it. */
void print_findings(const struct diag *diag);

/* The service or group of that name, or of an instance's NAME@N. UNSET, after saying so, if there is none. */
int load_entry(const struct spec *spec, const char *name);

/* The node of a simulated stack that a user means by a name. NULL, after saying so, if there is none. */
struct node *load_node(const struct plan *plan, struct core *core, const char *name);
