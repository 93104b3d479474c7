#include "base/utf8.h"

#include <string.h>

/* The length of the character at `bytes`, or 0 if there is none. See RFC 3629, section 4. */
static size_t character_length(const char *bytes, size_t available)
{
    unsigned char lead = (unsigned char)bytes[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || length > available)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates, and all above U+10FFFF. */
    unsigned char second = (unsigned char)bytes[1];
    if (second < (lead == 0xE0   ? 0xA0
                  : lead == 0xF0 ? 0x90
                                 : 0x80) ||
        second > (lead == 0xED   ? 0x9F
                  : lead == 0xF4 ? 0x8F
                                 : 0xBF))
        return 0;
    for (size_t index = 2; index < length; index++) {
        if ((bytes[index] & 0xC0) != 0x80)
            return 0;
    }
    return length;
}

static size_t valid_prefix(const char *bytes, size_t length)
{
    size_t at = 0;
    for (size_t size; at < length && (size = character_length(bytes + at, length - at));)
        at += size;
    return at;
}

bool utf8_is_valid(const char *string)
{
    return !string[valid_prefix(string, strlen(string))];
}

void utf8_add_valid(struct text *out, const char *bytes, size_t length)
{
    for (;;) {
        size_t valid = valid_prefix(bytes, length);
        text_add(out, bytes, valid);
        if (valid == length)
            return;
        text_add_string(out, "\xEF\xBF\xBD");
        bytes += valid + 1;
        length -= valid + 1;
    }
}

size_t utf8_mark_length(const char *string)
{
    return strncmp(string, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
