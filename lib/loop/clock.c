#include "loop/clock.h"

#include <time.h>

static millis read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (millis)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

millis monotonic_clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

millis boot_clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

millis wall_clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}
