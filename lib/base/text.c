#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_reserve(struct text *text, size_t length)
{
    size_t needed = text->length + length + 1;
    if (needed > text->capacity) {
        text->capacity = needed > 2 * text->capacity ? needed : 2 * text->capacity;
        text->bytes = xrealloc(text->bytes, text->capacity);
    }
    return text->bytes + text->length;
}

void text_resize(struct text *text, size_t length)
{
    text->length = length;
    if (text->bytes)
        text->bytes[length] = '\0';
}

void text_add(struct text *text, const void *bytes, size_t length)
{
    char *end = text_reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    text_resize(text, text->length + length);
}

void text_add_string(struct text *text, const char *string)
{
    text_add(text, string, strlen(string));
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = text_reserve(text, 64);
    size_t room = text->capacity - text->length;
    size_t length = (size_t)vsnprintf(end, room, format, arguments);
    if (length >= room)
        vsnprintf(text_reserve(text, length), length + 1, format, again);
    va_end(again);
    text->length += length;
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_drop_front(struct text *text, size_t length)
{
    if (length)
        memmove(text->bytes, text->bytes + length, text->length - length);
    text_resize(text, text->length - length);
}

const char *text_string(const struct text *text)
{
    return text->length ? text->bytes : "";
}

char *text_take(struct text *text)
{
    char *string = text->length ? text->bytes : xstrdup("");
    if (!text->length)
        free(text->bytes);
    *text = (struct text){0};
    return string;
}

void text_release(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

void text_add_shell_quoted(struct text *text, const char *word)
{
    text_add_string(text, "'");
    for (; *word; word++)
        text_printf(text, *word == '\'' ? "'\\%c'" : "%c", *word);
    text_add_string(text, "'");
}
