#include "fail.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

int fail(int code, const char *format, ...)
{
    AUTO_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "coppice: %s\n", text_string(&message));
    return code;
}
