/* Reads the files again, for a running stack. */
#pragma once

#include "control/server.h"
#include "run/supervisor.h"

/* `new_profiles` are switched on beside those that are on. */
void reload_serve(struct supervisor *supervisor, struct call *call, struct strings new_profiles,
                  bool is_dry_run, bool is_cast);
/* Says why adopted services will not be left as they are under this plan. */
void reload_warn_of_changes(struct supervisor *supervisor, const struct plan *plan);
