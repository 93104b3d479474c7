/* A schedule, and on a second line the seconds since 1970 after which its next time is sought. */
#include <string.h>

#include "base/cron.h"
#include "base/zone.h"
#include "fuzz.h"

static bool has(const struct cron *cron, enum cron_field field, int value)
{
    return cron->values[field] >> value & 1;
}

static bool names(const struct cron *cron, time_t time)
{
    struct tm parts;
    gmtime_r(&time, &parts);
    bool by_day = has(cron, CRON_DAY, parts.tm_mday), by_weekday = has(cron, CRON_WEEKDAY, parts.tm_wday);
    return !parts.tm_sec && has(cron, CRON_MINUTE, parts.tm_min) && has(cron, CRON_HOUR, parts.tm_hour) &&
           has(cron, CRON_MONTH, parts.tm_mon + 1) &&
           (cron->takes_either_day ? by_day || by_weekday : by_day && by_weekday);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Their clocks have moved by an hour, by half of one, at midnight, and by a whole day. */
    static const char *const zones[] = {"UTC", "Europe/Paris", "Australia/Lord_Howe", "America/Havana",
                                        "Pacific/Apia"};
    AUTO_TEXT struct text input = fuzz_text(data, size), problem = {0};
    char *rest = input.bytes;
    struct cron cron;
    bool is_valid = cron_parse(strsep(&rest, "\n"), &cron, &problem);
    REQUIRE(is_valid == !problem.length);
    if (!is_valid)
        return 0;

    int64_t after = rest ? (uint32_t)strtoul(rest, NULL, 10) : 0;
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        int64_t next = cron_next(&cron, zones[i], after);
        REQUIRE(next > after && cron_next(&cron, zones[i], next - 1) == next);
        /* A time that the clocks skip is made up for once they have. */
        time_t offset = zone_offset(zones[i], next);
        REQUIRE(names(&cron, next + offset) || offset > zone_offset(zones[i], next - 1));
    }
    return 0;
}
