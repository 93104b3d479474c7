#include "control/protocol.h"

#include <string.h>

#include "base/utf8.h"

json_t *json_bytes(const char *bytes, size_t length)
{
    AUTO_TEXT struct text valid = {0};
    utf8_add_valid(&valid, bytes, length);
    return json_stringn(text_string(&valid), valid.length);
}

json_t *json_text(const char *string)
{
    return string ? json_bytes(string, strlen(string)) : json_null();
}

json_t *json_octets(const char *bytes, size_t length)
{
    AUTO_FREE char *utf8 = xcalloc(length + 1, 2);
    char *end = utf8;
    for (size_t index = 0; index < length; index++) {
        unsigned char byte = (unsigned char)bytes[index];
        if (byte >= 0x80)
            *end++ = (char)(0xC0 | byte >> 6);
        *end++ = (char)(byte >= 0x80 ? byte & 0xBF : byte);
    }
    return json_stringn_nocheck(utf8, (size_t)(end - utf8));
}

void json_add_octets(struct text *out, const json_t *string)
{
    const unsigned char *utf8 = (const unsigned char *)json_string_value(string);
    for (size_t index = 0; index < json_string_length(string); index++) {
        int byte = utf8[index];
        if (byte >= 0x80)
            byte = byte << 6 | (utf8[++index] & 0x3F);
        text_add(out, &(char){(char)byte}, 1);
    }
}

const char *json_get_string(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

long long json_get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static int add_piece(const char *bytes, size_t length, void *out)
{
    text_add(out, bytes, length);
    return 0;
}

void json_add_line(struct text *out, const json_t *value)
{
    json_dump_callback(value, add_piece, out, JSON_COMPACT | JSON_ENCODE_ANY);
    text_add(out, "\n", 1);
}
