/* Carries on where a supervisor that was killed, or is being upgraded, left off. */
#pragma once

#include "run/parcel.h"
#include "run/supervisor.h"

/* If services of an earlier supervisor still run, makes the reaper, the config and the core, with those in
 * them. False after explaining in `problem`. */
bool adopt(struct supervisor *supervisor, struct text *problem);
/* The first file of the stack that runs in a state folder, to be freed; or NULL. */
char *adopt_recorded_file(const char *state_folder);

/* As `adopt`, from what the program before this one has handed over. */
bool adopt_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem);
/* Whether that would succeed. It touches nothing, and needs no module to be open. */
bool adopt_check_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem);
