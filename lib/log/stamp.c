#include "log/stamp.h"

#include <stdio.h>
#include <string.h>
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

static bool take_two_digits(const char **text, int *out)
{
    if (strspn(*text, "0123456789") < 2)
        return false;
    *out = ((*text)[0] - '0') * 10 + (*text)[1] - '0';
    *text += 2;
    return true;
}

/* Z, +02, +0200 or +02:00, as seconds east of UTC. musl's strptime has no %z. */
static bool parse_offset(const char *text, int *out)
{
    text += strspn(text, " \t");
    int hours = 0, minutes = 0;
    char sign = *text++;
    if (sign == '+' || sign == '-') {
        if (!take_two_digits(&text, &hours))
            return false;
        text += *text == ':' && text[1];
        if (*text && !take_two_digits(&text, &minutes))
            return false;
    } else if (sign != 'Z') {
        return false;
    }
    *out = (sign == '-' ? -60 : 60) * (hours * 60 + minutes);
    return !*text && minutes < 60;
}

bool stamp_parse(const char *text, millis *out)
{
    struct tm parts;
    const char *rest = parse_fields(text, &parts);
    if (!rest || parts.tm_year + 1900 < 1000) /* strptime takes 26-01-15 for a date in the year 26 */
        return false;
    millis fraction = 0;
    if (*rest == '.')
        for (int unit = 100; *++rest >= '0' && *rest <= '9'; unit /= 10)
            fraction += (millis)(*rest - '0') * unit;
    bool is_local = !*rest;
    int offset = 0;
    if (!is_local && !parse_offset(rest, &offset))
        return false;

    struct tm normal = parts;
    time_t seconds = timegm(&normal) - offset;
    if (normal.tm_mday != parts.tm_mday) /* as for 30 February */
        return false;
    parts.tm_isdst = -1;
    *out = (millis)(is_local ? mktime(&parts) : seconds) * 1000 + fraction;
    return *out < LAST_STAMP;
}
