#include "log/stamp.h"

#include <stdio.h>
#include <time.h>

#include "loop/clock.h"

struct stamp stamp_now(void)
{
    millis now = wall_clock_now();
    time_t seconds = (time_t)(now / 1000);
    struct tm parts;
    struct stamp stamp;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03uZ", (unsigned)((uint64_t)now % 1000));
    return stamp;
}
