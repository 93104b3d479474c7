/* The operations of the control protocol; see specs/control.md. */
#pragma once

#include "control/server.h"

/* Its context is the supervisor. */
extern const struct server_owner serve_owner;
