/* Dotenv files and substitution. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "spec/dotenv.h"
#include "spec/substitute.h"

/* `expected` is each variable followed by "|", then the findings. */
static void check_dotenv(const char *contents, const char *expected)
{
    AUTO_TEXT struct text text = {0}, found = {0};
    AUTO(arena_release) struct arena arena = {0};
    AUTO(diag_release) struct diag diag = {0};
    struct strings variables;
    text_add_string(&text, contents);
    int error = dotenv_parse(".env", &text, &arena, &variables, &diag);
    assert_int_equal(!error, !diag.errors);
    for (size_t i = 0; i < variables.count; i++)
        text_printf(&found, "%s|", variables.items[i]);
    diag_render(&diag, false, &found);
    assert_string_equal(text_string(&found), expected);
}

static void reads_dotenv_files_as_people_write_them(void **state)
{
    (void)state;
    check_dotenv("", "");
    check_dotenv("B=2\nA=0\n\n  # comment\nA=1", "A=1|B=2|");
    check_dotenv("\xEF\xBB\xBF"
                 "A=1\r\nB=2\rC=3\r\n",
                 "A=1|B=2|C=3|");
    check_dotenv("export A=1\n\texport  B = 2 \nexport=3\n", "A=1|B=2|export=3|");
    check_dotenv("A=x y # c\nB=x#y\nC=#fff\nD= # c\nE=a=b\nF=it's", "A=x y|B=x#y|C=#fff|D=|E=a=b|F=it's|");
    check_dotenv("A=\"x # \\\"y\\\"\\n\\z\" # c\nB='\\n \"$A\"'\nC=${A}",
                 "A=x # \"y\"\n\\z|B=\\n \"$A\"|C=${A}|");
    check_dotenv("A=\"one\r\ntwo\"\r\nA1=''", "A=one\ntwo|A1=|");
}

static void names_each_bad_dotenv_line_without_repeating_it(void **state)
{
    (void)state;
    check_dotenv("A='1\n2'\nsecret\nB=\"x\" y\nC=3\nD=\"open\n",
                 "A=1\n2|C=3|"
                 ".env:3:1: error: expected NAME=VALUE\n"
                 ".env:4:7: error: only a comment may follow the closing quote\n"
                 ".env:6:3: error: this quote is never closed\n");
}

static const char *look_up(void *context, const char *name)
{
    (void)context;
    return !strcmp(name, "A") ? "a" : !strcmp(name, "EMPTY") ? "" : !strcmp(name, "REF") ? "${A}" : NULL;
}

static void substitutes(void **state)
{
    (void)state;
    static const struct {
        const char *text, *result;
        enum substitution_error fault;
    } cases[] = {
        {"x${A}y${A}${EMPTY}", "xaya", SUBSTITUTION_OK},
        {"$A $$ $ } $(x) $1$", "$A $$ $ } $(x) $1$", SUBSTITUTION_OK},
        {"$${A} $$${A}", "${A} $${A}", SUBSTITUTION_OK},
        {"${REF}", "${A}", SUBSTITUTION_OK},
        {"${A:-d} ${EMPTY:-d} ${NO:-d} ${NO:-}.", "a d d .", SUBSTITUTION_OK},
        {"${NO:-${NO:-<${A}>}}", "<a>", SUBSTITUTION_OK},
        {"${A:-${NO}} ${A:?${NO}}", "a a", SUBSTITUTION_OK},
        {"${NO:-{\"k\": 1}} ${A:-{}}", "{\"k\": 1} a", SUBSTITUTION_OK},
        {"x ${NO}", "NO", SUBSTITUTION_UNSET},
        {"${EMPTY:?give a token}", "EMPTY: give a token", SUBSTITUTION_REQUIRED},
        {"${NO:?}", "NO: not set, or empty", SUBSTITUTION_REQUIRED},
        {"x ${A", "${A", SUBSTITUTION_MALFORMED},
        {"${A:-x", "${A:-x", SUBSTITUTION_MALFORMED},
        {"${A-x} y", "${A-x}", SUBSTITUTION_MALFORMED},
        {"${}", "${}", SUBSTITUTION_MALFORMED},
        {"${1}", "${1}", SUBSTITUTION_MALFORMED},
    };
    AUTO_TEXT struct text out = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum substitution_error fault = substitute(cases[i].text, look_up, NULL, &out);
        assert_string_equal(text_string(&out), cases[i].result);
        assert_int_equal(fault, cases[i].fault);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_dotenv_files_as_people_write_them),
        cmocka_unit_test(names_each_bad_dotenv_line_without_repeating_it),
        cmocka_unit_test(substitutes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
