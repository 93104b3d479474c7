/* A *local* time is what a zone's clocks show, counted in seconds as if they showed UTC. */
#include "base/cron.h"

#include "base/zone.h"

#include <sys/param.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, EVERY_HOUR = (1 << 24) - 1 };

static bool has(const struct cron *cron, enum cron_field field, int value)
{
    return cron->values[field] >> value & 1;
}

static bool has_date(const struct cron *cron, const struct tm *date)
{
    bool has_day = has(cron, CRON_DAY, date->tm_mday), has_weekday = has(cron, CRON_WEEKDAY, date->tm_wday);
    return has(cron, CRON_MONTH, date->tm_mon + 1) &&
           (cron->takes_either_day ? has_day || has_weekday : has_day && has_weekday);
}

static time_t next_local(const struct cron *cron, time_t after)
{
    for (time_t local = after, unit = MINUTE;;) {
        local += unit - (local % unit + unit) % unit;
        struct tm parts;
        gmtime_r(&local, &parts);
        unit = !has_date(cron, &parts) ? DAY : !has(cron, CRON_HOUR, parts.tm_hour) ? HOUR : MINUTE;
        if (unit == MINUTE && has(cron, CRON_MINUTE, parts.tm_min))
            return local;
    }
}

/* The offsets a day before and after a time. If they differ, the second holds from `at` on. */
struct change {
    time_t before, after, at;
};

static struct change change_near(const char *zone, time_t time)
{
    time_t early = time - DAY;
    struct change change = {zone_offset(zone, early), zone_offset(zone, time + DAY), time + DAY};
    while (change.before != change.after && change.at - early > 1) {
        time_t middle = early + (change.at - early) / 2;
        *(zone_offset(zone, middle) == change.before ? &early : &change.at) = middle;
    }
    return change;
}

/* When the clocks first show this, or a later time if they skip it. */
static time_t first_showing(const char *zone, time_t local)
{
    struct change change = change_near(zone, local);
    return local - change.before < change.at ? local - change.before : MAX(local - change.after, change.at);
}

int64_t cron_next(const struct cron *cron, const char *zone, int64_t after)
{
    struct change change = change_near(zone, after);
    time_t repeat_ends = change.at + change.before - change.after;
    bool is_in_repeat = after >= change.at && after < repeat_ends;
    time_t shown = is_in_repeat ? repeat_ends - 1 + change.after
                                : after + (after < change.at ? change.before : change.after);
    time_t next = first_showing(zone, next_local(cron, shown));
    if (cron->values[CRON_HOUR] != EVERY_HOUR || repeat_ends <= change.at)
        return next;
    /* Work for every hour goes on through the one that the clocks repeat. */
    time_t again = next_local(cron, MAX(after, change.at - 1) + change.after) - change.after;
    return again < repeat_ends ? MIN(next, again) : next;
}
