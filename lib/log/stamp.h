/* The time stamps of logs and events: RFC 3339, in UTC, to the millisecond. They sort as text. */
#pragma once

#include "base/quantity.h"

enum { LOG_TIME_LENGTH = sizeof "2026-12-25T17:38:06.123Z" - 1 };

/* A line that has had no end for this long is shown as it is. */
enum { LOG_PAUSE_MS = 300 };

/* The start of the year 10000, which no stamp can show. */
#define LAST_STAMP ((millis)253402300800000)

struct stamp {
    char text[LOG_TIME_LENGTH + 1];
};

/* `time` is since 1970, as wall_clock_now gives it. */
struct stamp stamp_at(millis time);
struct stamp stamp_now(void);
/* Reads a date, a time of today, or both. Without Z or an offset, they are local. It is before
 * LAST_STAMP. */
bool stamp_parse(const char *text, millis *out);
