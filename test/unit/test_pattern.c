#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"

static void means_what_the_c_library_reads(void **state)
{
    (void)state;
    static const char *const sources[] = {
        "a+",     "^a+$",      "x|^a+",          "a+$|^b",   "(^|x)a+", "a+)",      "a*)|b",
        "[)(]+",  "[]a)]+",    "\\(a+",          "xa+?y",    "\\t+",    "\\<a+\\>", "\\ba+",
        "\\Ba+",  "\\`a+",     "a+\\'",          "(a+)b\\1", "[\\1]+",  "a{2,}",    "^ *$",
        "|a+",    "\\S+ b",    "[[:alpha:])]+$", "ab?a",     "xa{0}y",  "(xy|ba)",  "(xy|)a",
        "(xy)*t", "a(b|[ ])a", "((x)y|b) a",     "\\<a",     "x|.",     "a)",       "()t"};
    static const char *const lines[] = {"",   "a",  "aa", "ba",  "xa", "b a", "a b",       "a)",
                                        "(a", "xy", "t",  "aba", "1",  " ",   "\xc3\xa9 a"};
    for (size_t source = 0; source < COUNT_OF(sources); source++) {
        AUTO_TEXT struct text problem = {0};
        AUTO(pattern_free) struct pattern *pattern = pattern_compile(sources[source], &problem);
        regex_t plain;
        assert_int_equal(regcomp(&plain, sources[source], REG_EXTENDED | REG_NOSUB), 0);
        for (size_t line = 0; line < COUNT_OF(lines); line++)
            if (pattern_matches(pattern, lines[line]) != (regexec(&plain, lines[line], 0, NULL, 0) == 0))
                fail_msg("'%s' differs on '%s'", sources[source], lines[line]);
        regfree(&plain);
    }
}

/* A search from each byte would take hours. */
static void a_long_line_takes_one_pass(void **state)
{
    (void)state;
    enum { LENGTH = 2000000 };
    AUTO_TEXT struct text problem = {0}, line = {0};
    memset(text_reserve(&line, LENGTH), 'x', LENGTH);
    text_resize(&line, LENGTH);
    memcpy(line.bytes, " listening", sizeof " listening" - 1); /* so that strstr cannot rule it out */
    AUTO(pattern_free) struct pattern *pattern = pattern_compile("\\S+ listening", &problem);
    assert_false(pattern_matches(pattern, line.bytes));
    text_add_string(&line, " y listening");
    assert_true(pattern_matches(pattern, line.bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(means_what_the_c_library_reads),
                                       cmocka_unit_test(a_long_line_takes_one_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
