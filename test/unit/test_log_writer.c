#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "log/reader.h"
#include "log/writer.h"

enum { KEPT = 50 };

static char *folder;
static struct log_dir dir;
static struct log shared;
static struct log_writer one, two;

static void ignore_trouble(struct log_dir *in, const char *path, int error)
{
    (void)in, (void)path, (void)error;
}

static int set_up(void **state)
{
    (void)state;
    folder = xstrdup("/tmp/coppice-test-XXXXXX");
    dir = (struct log_dir){.folder = ".", .on_trouble = ignore_trouble};
    shared = (struct log){
        .file = {.dir = &dir, .name = "a", .extension = "log", .max_size = 1 << 20, .keep = KEPT}};
    one = two = (struct log_writer){.log = &shared};
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int tear_down(void **state)
{
    (void)state;
    log_writer_close(&one);
    log_writer_close(&two);
    unlink("a.log");
    for (int number = 1; number <= KEPT; number++) {
        AUTO_FREE char *name = xasprintf("a.log.%d", number);
        unlink(name);
    }
    AUTO_FREE char *path = folder;
    return rmdir(path);
}

static void add(struct log_writer *writer, const char *text)
{
    log_writer_add(writer, text, strlen(text));
}

/* Each line, followed by a comma; the mark of a full file is "…". */
static void expect(const char *expected)
{
    AUTO_TEXT struct text seen = {0};
    struct log_reader *reader = log_reader_open("a.log", LOG_EVERY_LINE, LOG_UNTIL_NOW);
    for (struct log_line line; log_reader_next(reader, &line) > 0;) {
        assert_true(*line.time);
        bool is_mark = strstr(line.text, "[coppice: output since 2") && strstr(line.text, strerror(EFBIG));
        text_printf(&seen, "%s,", is_mark ? "…" : line.text);
    }
    log_reader_close(reader);
    assert_string_equal(text_string(&seen), expected);
}

static void two_writers_keep_their_lines_apart(void **state)
{
    (void)state;
    add(&one, "a1\nbegun");
    add(&two, "b1\nb");
    add(&one, "rest\na");
    add(&two, "2\nb");
    add(&one, "2\nlast");
    log_writer_end_line(&one);
    add(&two, "3\n");
    expect("a1,begun,b1,rest,b2,a2,last,b3,");
}

static void two_writers_share_the_rotation(void **state)
{
    (void)state;
    AUTO_TEXT struct text expected = {0};
    shared.file.max_size = 100;
    for (int i = 0; i < 15; i++) {
        add(&one, "a");
        add(&two, "b");
        add(&one, "A\n");
        add(&two, "B\n");
        assert_true(shared.file.size <= 100);
        text_add_string(&expected, "aA,bB,");
    }
    expect(expected.bytes);
    assert_true(access("a.log.9", F_OK) == 0 && access("a.log.10", F_OK) < 0);
}

static void a_failed_write_leaves_whole_lines_and_a_mark(void **state)
{
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    add(&one, "whole\nbeg");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){shared.file.size + 2, usual.rlim_max});
    add(&one, "un\nlost\n");
    add(&one, "lost too\nhalf");
    setrlimit(RLIMIT_FSIZE, &usual);
    add(&one, " lost\nnext\n");
    add(&one, "last\n");
    expect("whole,…,next,last,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(two_writers_keep_their_lines_apart, set_up, tear_down),
        cmocka_unit_test_setup_teardown(two_writers_share_the_rotation, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_failed_write_leaves_whole_lines_and_a_mark, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
