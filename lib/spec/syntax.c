#include "spec/syntax.h"

#include <stdint.h>
#include <string.h>

static const struct {
    const char *problem, *advice;
} advice[] = {
    {"found character that cannot start",
     "; indent with spaces, not tabs, and quote a value that starts with @, ` or %"},
    {"mapping values are not allowed", "; check the indentation, and quote a value that contains ': '"},
    {"did not find expected ','",
     "; inside [ ] and { }, quote a value that has brackets, braces or commas, as \"${VAR}\""},
    {"did not find expected key", "; check the indentation, and that quotes enclose a whole value"},
    {"did not find expected alphabetic or numeric", "; quote a value that starts with * or &"},
    {"found unknown escape", "; inside single quotes a backslash is plain text"},
};

static bool is_utf16(const struct text *contents)
{
    const char *start = text_string(contents);
    return strncmp(start, "\xFF\xFE", 2) == 0 || strncmp(start, "\xFE\xFF", 2) == 0;
}

static uint32_t utf16_unit(const char *at, bool is_little_endian)
{
    uint32_t first = (uint8_t)at[0], second = (uint8_t)at[1];
    return is_little_endian ? second << 8 | first : first << 8 | second;
}

static void add_code_point(struct text *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t following = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    uint8_t bytes[4];
    for (size_t i = following; i > 0; i--, point >>= 6)
        bytes[i] = 0x80 | (point & 0x3F);
    bytes[0] = (uint8_t)(leads[following] | point);
    text_add(out, bytes, following + 1);
}

/* What follows the byte-order mark, as far as it is valid. Not by iconv, which in glibc needs modules that a
 * bare image lacks, and whose header another library's may hide. */
static void add_utf16(struct text *out, const char *bytes, size_t length)
{
    enum { HIGH = 0xD800, LOW = 0xDC00, SURROGATE_MASK = 0xFC00 };
    bool is_little_endian = bytes[0] == '\xFF';
    for (size_t at = 2; at + 2 <= length; at += 2) {
        uint32_t point = utf16_unit(bytes + at, is_little_endian);
        uint32_t next = at + 4 <= length ? utf16_unit(bytes + at + 2, is_little_endian) : 0;
        if ((point & SURROGATE_MASK) == HIGH && (next & SURROGATE_MASK) == LOW) {
            point = 0x10000 + ((point - HIGH) << 10) + (next - LOW);
            at += 2;
        } else if ((point & SURROGATE_MASK) == HIGH || (point & SURROGATE_MASK) == LOW) {
            return;
        }
        add_code_point(out, point);
    }
}

void syntax_add_source(const char *file, const struct text *contents, struct diag *diag)
{
    AUTO_TEXT struct text converted = {0};
    if (is_utf16(contents)) {
        add_utf16(&converted, contents->bytes, contents->length);
        contents = &converted;
    }
    diag_add_source(diag, file, text_string(contents), contents->length);
}

/* For a bad character, libyaml gives only an offset in bytes. */
static struct position position_of_offset(const yaml_parser_t *yaml, const char *file,
                                          const struct text *contents)
{
    AUTO_TEXT struct text before = {0};
    size_t offset = yaml->problem_offset < contents->length ? yaml->problem_offset : contents->length;
    if (is_utf16(contents))
        add_utf16(&before, contents->bytes, offset);
    else
        text_add(&before, contents->bytes, offset);

    struct position at = {file, 1, 1};
    for (size_t i = 0; i < before.length; i++)
        if (before.bytes[i] == '\n' || (before.bytes[i] == '\r' && before.bytes[i + 1] != '\n'))
            at = (struct position){file, at.line + 1, 1};
        else
            at.column += (before.bytes[i] & 0xC0) != 0x80;
    return at;
}

#define NOT_A_SPACE "a no-break space (U+00A0), which YAML does not take for a space"

void syntax_warn_of_no_break_space(const char *scalar, struct position at, struct diag *diag)
{
    if (strstr(scalar, NO_BREAK_SPACE) == scalar || strstr(scalar, ":" NO_BREAK_SPACE) ||
        strstr(scalar, "-" NO_BREAK_SPACE) == scalar)
        diag_warning(diag, at, "this has " NOT_A_SPACE);
}

/* The line of the last one, or 0. */
static size_t no_break_space_up_to(const struct text *contents, size_t last_line)
{
    size_t found = 0, line = 1;
    for (size_t i = 0; i + 1 < contents->length && line <= last_line; i++) {
        if (memcmp(contents->bytes + i, NO_BREAK_SPACE, 2) == 0)
            found = line;
        line += contents->bytes[i] == '\n';
    }
    return found;
}

void syntax_report(const yaml_parser_t *yaml, const char *file, const struct text *contents,
                   struct diag *diag)
{
    const char *problem = yaml->problem ? yaml->problem : "out of memory";
    if (yaml->error == YAML_READER_ERROR) {
        diag_error(diag, position_of_offset(yaml, file, contents), "%s; save the file as plain UTF-8 text",
                   problem);
        return;
    }

    AUTO_TEXT struct text rest = {0};
    if (yaml->context && yaml->context_mark.line != yaml->problem_mark.line)
        text_printf(&rest, " %s that starts on line %zu", yaml->context, yaml->context_mark.line + 1);
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (strncmp(problem, advice[i].problem, strlen(advice[i].problem)) == 0)
            text_add_string(&rest, advice[i].advice);
    size_t suspect = no_break_space_up_to(contents, yaml->problem_mark.line + 1);
    if (suspect)
        text_printf(&rest, "; line %zu has " NOT_A_SPACE, suspect);
    diag_error(diag, syntax_position(file, yaml->problem_mark), "invalid YAML: %s%s", problem,
               text_string(&rest));
}
