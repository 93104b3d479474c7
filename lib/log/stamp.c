#include "log/stamp.h"

#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "loop/clock.h"

struct stamp stamp_at(millis time)
{
    time_t seconds = (time_t)(time / 1000);
    struct tm parts;
    struct stamp stamp;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03uZ", (unsigned)((uint64_t)time % 1000));
    return stamp;
}

struct stamp stamp_now(void)
{
    return stamp_at(wall_clock_now());
}

/* Returns what follows the date and time, or NULL. */
static const char *parse_fields(const char *text, struct tm *parts)
{
    static const char *const formats[] = {"%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y-%m-%dT%R", "%Y-%m-%d %R",
                                          "%Y-%m-%d",    "%T",          "%R"};
    time_t now = (time_t)(wall_clock_now() / 1000);
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(formats); i++) {
        localtime_r(&now, parts);
        parts->tm_hour = parts->tm_min = parts->tm_sec = 0;
        rest = strptime(text, formats[i], parts);
    }
    return rest;
}

bool stamp_parse(const char *text, millis *out)
{
    struct tm parts, zone = {0};
    const char *rest = parse_fields(text, &parts);
    if (!rest)
        return false;
    millis fraction = 0;
    if (*rest == '.')
        for (int unit = 100; *++rest >= '0' && *rest <= '9'; unit /= 10)
            fraction += (millis)(*rest - '0') * unit;
    bool is_local = !*rest;
    if (!is_local && (!(rest = strptime(rest, "%z", &zone)) || *rest))
        return false;

    struct tm normal = parts;
    time_t seconds = timegm(&normal) - zone.tm_gmtoff;
    if (normal.tm_mday != parts.tm_mday) /* as for 30 February */
        return false;
    parts.tm_isdst = -1;
    *out = (millis)(is_local ? mktime(&parts) : seconds) * 1000 + fraction;
    return true;
}
