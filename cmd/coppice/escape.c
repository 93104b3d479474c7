#include "escape.h"

void add_escaped(struct text *out, const char *string, const struct escape *escapes)
{
    for (; *string; string++) {
        const struct escape *escape = escapes;
        while (escape->character && escape->character != *string)
            escape++;
        if (escape->character)
            text_add_string(out, escape->replacement);
        else
            text_add(out, string, 1);
    }
}
