/* The `on_failure` command. */
#pragma once

#include "run/supervisor.h"

/* Runs it, if the action is a failure that calls for it. */
void hooks_follow(struct supervisor *supervisor, const struct action *action);
/* Those that are still running are killed after this time, or after a shorter one that was set before. */
void hooks_limit(struct supervisor *supervisor, millis timeout);
/* None may be running. */
bool hooks_are_running(const struct supervisor *supervisor);
void hooks_close(struct supervisor *supervisor);
