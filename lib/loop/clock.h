/* The system's clocks, in milliseconds. Unlike loop_now, these may be read from any thread. */
#pragma once

#include "base/quantity.h"

/* Never goes back, and stands still while the machine is suspended. */
millis monotonic_clock_now(void);
/* Since boot, including time spent suspended. A process's start time is on this clock. */
millis boot_clock_now(void);
/* Since 1970. It jumps when the system's time is set. */
millis wall_clock_now(void);
