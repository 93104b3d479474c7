#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/memory.h"
#include "log/stamp.h"

static bool parse_noon(const char *offset, millis *out)
{
    char text[64];
    snprintf(text, sizeof text, "2027-03-14T12:00:00%s", offset);
    return stamp_parse(text, out);
}

static void an_offset_moves_the_time(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Z", "2027-03-14T12:00:00.000Z"},      {".25Z", "2027-03-14T12:00:00.250Z"},
        {"+02", "2027-03-14T10:00:00.000Z"},    {" +0530", "2027-03-14T06:30:00.000Z"},
        {"-03:30", "2027-03-14T15:30:00.000Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        millis time = 0;
        assert_true(parse_noon(cases[i][0], &time));
        struct stamp stamp = stamp_at(time);
        assert_string_equal(stamp.text, cases[i][1]);
    }
}

static void a_bad_offset_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {" ", "+", "+2", "+023", "+02:", "+02:60", "+02:000", "Z0", "CET"};
    millis time;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_false(parse_noon(cases[i], &time));
}

static void a_year_has_four_digits(void **state)
{
    (void)state;
    millis time;
    assert_true(stamp_parse("2026-01-15", &time));
    assert_false(stamp_parse("26-01-15", &time));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_offset_moves_the_time),
        cmocka_unit_test(a_bad_offset_is_refused),
        cmocka_unit_test(a_year_has_four_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
