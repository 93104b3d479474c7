/* Gives each `auto` port its number. The stack keeps it in the persistent file, and claims it among this
 * user's stacks; see specs/state.md. */
#pragma once

#include "run/supervisor.h"

/* For inputs that are yet to be loaded: from the files, or from the record of services that still run. */
void auto_ports_serve(struct supervisor *supervisor, struct inputs *inputs);
void auto_ports_serve_record(struct supervisor *supervisor, struct inputs *inputs);
/* For a command that reads the record of a running stack. It gives out no port. */
void auto_ports_serve_kept(struct persistent *persistent, struct inputs *inputs);
/* Frees the ports of an instance of a template, whose number is never used again. It takes any node. */
void auto_ports_forget(struct supervisor *supervisor, const struct node *node);
