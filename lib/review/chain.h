/* Says how a crash leads to restarts, in the forecast's own reasons. Past ten steps, the rest are counted. */
#pragma once

#include "review/crashes.h"

/* Appends each step from the crash to this service: "db crashes; api depends on db". */
void chain_add_to(struct text *out, struct crash crash, const char *service);
/* Appends every service that the crash restarts, with its reason. */
void chain_add_all(struct text *out, struct crash crash);
