#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/cron.h"
#include "base/memory.h"
#include "base/zone.h"
#include "log/stamp.h"

static void gives_the_next_time(void **state)
{
    (void)state;
    static const struct {
        const char *expression, *zone, *after, *next;
    } cases[] = {
        {"@DAILY", "Asia/Kathmandu", "2027-01-01T00:00Z", "2027-01-01T18:15Z"},
        {"\t5/20  * * * *\n", "UTC", "2027-01-01T00:45Z", "2027-01-01T01:05Z"},
        {"0 0 * * fri-sun", "UTC", "2027-01-02T00:00Z", "2027-01-03T00:00Z"},
        {"0 0 13 * Friday", "UTC", "2027-01-09T00:00Z", "2027-01-13T00:00Z"},
        {"0 0 */2 * 7", "UTC", "2027-01-03T00:00Z", "2027-01-17T00:00Z"},
        {"0 0 29 2 *", "UTC", "2096-02-29T00:00Z", "2104-02-29T00:00Z"},
        {"30 2 * * *", "America/New_York", "2027-03-14T00:00Z", "2027-03-14T07:00Z"},
        {"30 1 * * *", "America/New_York", "2027-11-07T05:30Z", "2027-11-08T06:30Z"},
        {"30 1 * * *", "America/New_York", "2027-11-07T06:10Z", "2027-11-08T06:30Z"},
        {"30 * * * *", "America/New_York", "2027-11-07T05:30Z", "2027-11-07T06:30Z"},
        {"15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00Z", "2027-10-02T15:30Z"},
        {"0 12 30 12 *", "Pacific/Apia", "2011-06-01T00:00Z", "2011-12-30T10:00Z"}, /* it skipped that day */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_TEXT struct text problem = {0};
        struct cron cron;
        millis after = 0, next = 0;
        assert_true(stamp_parse(cases[i].after, &after) && stamp_parse(cases[i].next, &next));
        assert_true(cron_parse(cases[i].expression, &cron, &problem));
        assert_string_equal(stamp_at(cron_next(&cron, cases[i].zone, after / 1000) * 1000).text,
                            stamp_at(next).text);
    }
}

static void says_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"0 0 30 2 *", "never comes"},   {"0 0 31 apr,jun *", "never comes"},
        {"0 0 * * * *", "and has 6"},    {"5m", "use 'every'"},
        {"@reboot", "'ready: exit'"},    {"60 * * * *", "0 to 59"},
        {"*/90 * * * *", "use 'every'"}, {"*/0 * * * *", "1 to 60"},
        {"0 22-2 * * *", "backwards"},   {"0 0 L * *", "'L' is not a day"},
        {"1, * * * *", "'' is not"},     {" ", "and has 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_TEXT struct text problem = {0};
        struct cron cron;
        assert_false(cron_parse(cases[i][0], &cron, &problem));
        if (!strstr(problem.bytes, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], problem.bytes);
    }
}

static void knows_only_real_zones(void **state)
{
    (void)state;
    assert_true(zone_exists("UTC") && zone_exists("Europe/Paris"));
    assert_false(zone_exists("Europe") || zone_exists("Mars/Olympus") || zone_exists("leapseconds") ||
                 zone_exists("../zoneinfo/Europe/Paris"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_next_time),
        cmocka_unit_test(says_what_is_wrong),
        cmocka_unit_test(knows_only_real_zones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
