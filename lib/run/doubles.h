/* Before a boot: finds processes of the same stack that no journal in its state folder tells of. */
#pragma once

#include "run/supervisor.h"

/* False, with the reason in `problem`, if some still write to this folder's pipes. Warns of a stack that may
 * be this one before its files were moved. */
bool doubles_check(struct supervisor *supervisor, struct text *problem);
