/* Release folders: a stack whose file is reached through a symbolic link moves when the link does. */
#pragma once

#include "run/supervisor.h"

/* Notes the way to the files of `up`, with links unresolved, in the supervisor and in its inputs. */
void release_follow_links(struct supervisor *supervisor, struct inputs *inputs);
/* Lets commands find the stack by that way, and by the real path of its present config. */
void release_publish(struct supervisor *supervisor);
/* False, with errors in `diag`, if the move to `spec` would lose what a job has created. */
bool release_can_move(const struct supervisor *supervisor, const struct spec *spec, struct diag *diag);
