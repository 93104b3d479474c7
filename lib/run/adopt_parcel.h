/* Carries on from what the program before an upgrade has handed over. */
#pragma once

#include "run/parcel.h"
#include "run/supervisor.h"

/* Makes the reaper, the config and the core. False after explaining in `problem`. */
bool adopt_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem);
/* Whether that would succeed. It touches nothing, and needs no module to be open. */
bool adopt_check_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem);
