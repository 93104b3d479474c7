/* When the services whose files have changed restart: together, once the changes have paused; and ever more
 * slowly if a change follows each restart at once, as when a service writes where it watches. */
#pragma once

#include "run/supervisor.h"

struct watch_restarts;

/* `on_restarted` is called whenever those that were due have been handed to the core. */
struct watch_restarts *watch_restarts_open(struct supervisor *supervisor,
                                           void (*on_restarted)(struct supervisor *supervisor));
void watch_restarts_close(struct watch_restarts *restarts);

/* `at` is a time of file_clock. A change from before the service's last restart is old news. */
void watch_restarts_note(struct watch_restarts *restarts, const char *service, const char *path, int64_t at);
/* Ends every slowing down, because somebody is waiting for the result. */
void watch_restarts_hurry(struct watch_restarts *restarts);
bool watch_restarts_are_due(const struct watch_restarts *restarts);
