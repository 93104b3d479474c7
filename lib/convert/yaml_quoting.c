#include "convert/yaml_quoting.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

size_t yaml_unprintable(const char *text, unsigned *code)
{
    const unsigned char *at = (const unsigned char *)text;
    size_t length = at[0] < 0x80 ? 1 : at[0] == 0xC2 ? 2 : at[0] == 0xE2 || at[0] == 0xEF ? 3 : 0;
    *code = length == 2   ? at[1]
            : length == 3 ? (at[0] & 0x0FU) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU)
                          : at[0];
    bool is_special = *code < 0x20 || (*code >= 0x7F && *code < 0xA0) || *code == 0x2028 || *code == 0x2029 ||
                      *code == 0xFEFF || *code >= 0xFFFE;
    return is_special ? length : 0;
}

bool yaml_is_printable(const char *text, const char *allowed)
{
    for (unsigned code; *text; text++)
        if (yaml_unprintable(text, &code) && !strchr(allowed, *text))
            return false;
    return true;
}

/* Without quotes, these are not text to any reader, coppice included. */
static bool is_null_or_merge_key(const char *text)
{
    return strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0 || strcmp(text, "<<") == 0;
}

/* Whether YAML 1.1 or 1.2 would read it as a boolean, a number, a time or a date. */
static bool looks_typed(const char *text)
{
    static const char *const words[] = {"true", "false", "yes",   "no",    "on",   "off", "y",
                                        "n",    ".inf",  "-.inf", "+.inf", ".nan", "="};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    const char *digits = text + strspn(text, "+-.");
    if (!isdigit((unsigned char)*digits) && (*digits != '_' || digits == text))
        return false;
    const char *zero = digits + strspn(digits, "_"); /* Go's parser drops every underscore first */
    const char *base = *zero == '0' ? zero + 1 + strspn(zero + 1, "_") : "";
    if (*base && strchr("xobXOB", *base))
        return true;
    bool is_date = strspn(text, "0123456789") == 4 && text[4] == '-';
    bool has_two_dots = strchr(text, '.') != strrchr(text, '.');
    return is_date || (!digits[strspn(digits, "0123456789_.:eE+-")] && !has_two_dots);
}

static bool has_plain_syntax(const char *text, bool in_flow)
{
    size_t length = strlen(text);
    return length && !strchr(" ?:,[]{}#&*!|>'\"%@`", text[0]) && !strchr(" :", text[length - 1]) &&
           !(text[0] == '-' && (!text[1] || text[1] == ' ')) && !strstr(text, ": ") && !strstr(text, " #") &&
           !(in_flow && strpbrk(text, ",[]{}:? ")) && yaml_is_printable(text, "");
}

enum yaml_quotes yaml_quotes_for(const char *text, unsigned flags)
{
    if (has_plain_syntax(text, flags & QUOTE_IN_FLOW) && !is_null_or_merge_key(text) &&
        (flags & QUOTE_ANY_TYPE || !looks_typed(text)))
        return QUOTES_NONE;
    return strpbrk(text, "\"\\") && yaml_is_printable(text, "") ? QUOTES_SINGLE : QUOTES_DOUBLE;
}
