/* Time zones, from the system's database. Times are seconds since 1970. */
#pragma once

#include <stdbool.h>
#include <time.h>

/* For an IANA name, such as Europe/Paris. */
bool zone_exists(const char *name);
/* How far its clocks are ahead of UTC at that time. NULL names the machine's zone. Only for the main thread.
 */
time_t zone_offset(const char *name, time_t time);
