#include "log/printable.h"

#include <string.h>

#include "base/utf8.h"

/* grep and gcc follow each colour with "erase to the end of the line", which counts as one here. */
static size_t colour_sequence_length(const char *at)
{
    if (at[0] != '\033' || at[1] != '[')
        return 0;
    size_t length = 2 + strspn(at + 2, "0123456789;:");
    return at[length] == 'm' || (length == 2 && at[length] == 'K') ? length + 1 : 0;
}

static bool is_eight_bit_control(const unsigned char *at)
{
    return at[0] == 0xC2 && at[1] < 0xA0;
}

static bool is_control(const unsigned char *at)
{
    return (*at < ' ' && *at != '\t') || *at == 0x7F || is_eight_bit_control(at);
}

void printable_add(struct text *out, const char *bytes, size_t length, bool keep_colours)
{
    AUTO_TEXT struct text valid = {0};
    utf8_add_valid(&valid, bytes, length - (length && bytes[length - 1] == '\r'));
    const unsigned char *at = (const unsigned char *)text_string(&valid), *end = at + valid.length;
    while (at < end) {
        const unsigned char *plain = at;
        while (!is_control(at))
            at++;
        text_add(out, plain, (size_t)(at - plain));
        size_t colour = colour_sequence_length((const char *)at);
        if (colour) {
            text_add(out, at, keep_colours ? colour : 0);
            at += colour;
        } else if (is_eight_bit_control(at)) {
            text_printf(out, "^[%c", at[1] - 0x40);
            at += 2;
        } else if (at < end) {
            text_printf(out, "^%c", *at++ ^ 0x40);
        }
    }
}

static const char *skip_range(const char *at, const char *end, char low, char high)
{
    while (at < end && *at >= low && *at <= high)
        at++;
    return at;
}

/* The end of the ECMA-48 sequence that begins with the ESC at `start`, or NULL if it is not complete. */
static const char *sequence_end(const char *start, const char *end)
{
    const char *at = start + 1;
    if (at < end && *at && strchr("]PX^_", *at)) { /* a string, which ends with BEL or with ESC \ */
        while (at < end && *at != '\a' && *at != '\033')
            at++;
        return at < end && *at == '\a' ? at + 1 : end - at >= 2 && at[1] == '\\' ? at + 2 : NULL;
    }
    if (at < end && *at == '[')
        at = skip_range(at + 1, end, '0', '?');
    at = skip_range(at, end, ' ', '/');
    return at < end && *at >= '0' && *at <= '~' ? at + 1 : NULL;
}

/* False if it has no text. */
static bool add_without_sequences(struct text *out, const char *at, const char *end, bool keep_colours)
{
    bool has_text = false;
    while (at < end) {
        const char *next = *at == '\033' ? sequence_end(at, end) : NULL;
        if (next) {
            text_add(out, at, keep_colours && at[1] == '[' && next[-1] == 'm' ? (size_t)(next - at) : 0);
        } else {
            next = memchr(at + 1, '\033', (size_t)(end - at - 1));
            next = next ? next : end;
            text_add(out, at, (size_t)(next - at));
            has_text |= skip_range(at, next, ' ', ' ') < next;
        }
        at = next;
    }
    return has_text;
}

void printable_add_output(struct text *out, const char *bytes, size_t length, bool keep_colours)
{
    AUTO_TEXT struct text shown = {0};
    for (const char *end = bytes + length, *before;; end = before) {
        before = memrchr(bytes, '\r', (size_t)(end - bytes));
        text_resize(&shown, 0);
        if (add_without_sequences(&shown, before ? before + 1 : bytes, end, keep_colours) || !before)
            break;
    }
    printable_add(out, text_string(&shown), shown.length, keep_colours);
}
