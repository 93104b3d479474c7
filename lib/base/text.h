/* A growing string. A zeroed one is empty; `bytes` ends with a NUL once anything has been added. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/memory.h"

struct text {
    char *bytes;
    size_t length, capacity;
};

#define AUTO_TEXT AUTO(text_release)

void text_add(struct text *text, const void *bytes, size_t length);
void text_add_string(struct text *text, const char *string);
/* Between single quotes, so that a shell takes it as one word. */
void text_add_shell_quoted(struct text *text, const char *word);
void text_printf(struct text *text, const char *format, ...) PRINTF(2);
void text_vprintf(struct text *text, const char *format, va_list arguments);
/* Makes room for `length` more bytes, and returns where they go. Follow it with text_resize. */
char *text_reserve(struct text *text, size_t length);
void text_resize(struct text *text, size_t length);
void text_drop_front(struct text *text, size_t length);
/* Never NULL. */
const char *text_string(const struct text *text);
/* Hands the string over to the caller, who frees it, and leaves the text empty. */
char *text_take(struct text *text);
void text_release(struct text *text);
