/* The `on_failure` command. */
#pragma once

#include "run/supervisor.h"

/* Runs it, if the action is a failure that calls for it. */
void on_failure_follow(struct supervisor *supervisor, const struct action *action);
