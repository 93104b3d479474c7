#include "top.h"

enum { NOTICE_MS = 5000 };

void notify(struct top *top, bool is_bad, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_resize(&top->notice, 0);
    text_vprintf(&top->notice, format, arguments);
    va_end(arguments);
    top->notice_is_bad = is_bad;
    top->notice_until = top->now + (is_bad ? 3 : 1) * NOTICE_MS;
}
