/* Restarts a service when a file under its `watch` changes. */
#pragma once

#include "run/supervisor.h"

/* Watches what the config says, and no more. */
void watcher_update(struct supervisor *supervisor);
void watcher_close(struct supervisor *supervisor);
