#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "convert/yaml_quoting.h"

static void quotes_what_a_reader_would_take_for_another_type(void **state)
{
    (void)state;
    static const char *const typed[] = {"1",    "-1.5",   "1e3",  "1_000", "12:30", "0x1F",    "0X1F",
                                        "0_o7", "+_0x1F", ".inf", "No",    "y",     "2001-1-2"};
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        assert_int_equal(yaml_quotes_for(typed[i], 0), QUOTES_DOUBLE);
        assert_int_equal(yaml_quotes_for(typed[i], QUOTE_ANY_TYPE), QUOTES_NONE);
    }
}

static void quotes_what_would_not_be_read_as_the_same_text(void **state)
{
    (void)state;
    static const char *const texts[] = {"",    "~",  "NULL", "<<", "a: b",  "a #b",
                                        "- a", " a", "a:",   "*a", "a\n\"", "a\u2028b"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(yaml_quotes_for(texts[i], QUOTE_ANY_TYPE), QUOTES_DOUBLE);
    assert_int_equal(yaml_quotes_for("\"a\" \\b", 0), QUOTES_SINGLE);
    assert_int_equal(yaml_quotes_for("${A}", QUOTE_IN_FLOW), QUOTES_DOUBLE);
}

static void leaves_other_text_plain(void **state)
{
    (void)state;
    static const char *const texts[] = {"a b", "./run", "--port=1",      "1.2.3",
                                        "5s",  "${A}",  "http://h:1/#x", "é"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(yaml_quotes_for(texts[i], 0), QUOTES_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_what_a_reader_would_take_for_another_type),
        cmocka_unit_test(quotes_what_would_not_be_read_as_the_same_text),
        cmocka_unit_test(leaves_other_text_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
