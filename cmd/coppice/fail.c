#include "fail.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/exit_code.h"
#include "control/protocol.h"

static bool is_in_json;

void fail_in_json(void)
{
    is_in_json = true;
}

bool fail_is_in_json(void)
{
    return is_in_json;
}

static void print(int code, const char *protocol_code, const char *format, va_list arguments)
{
    AUTO_TEXT struct text message = {0}, line = {0};
    text_vprintf(&message, format, arguments);
    if (is_in_json && code != EXIT_DONE) {
        AUTO_JSON json_t *failure =
            json_pack("{si sb s{ss so}}", "v", PROTOCOL_VERSION, "ok", false, "error", "code", protocol_code,
                      "message", json_text(text_string(&message)));
        json_add_line(&line, failure);
    } else {
        text_printf(&line, "coppice: %s\n", text_string(&message));
    }
    fputs(line.bytes, stderr);
}

int fail(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(code,
          code == EXIT_USAGE      ? "bad_request"
          : code == EXIT_NO_STACK ? "no_stack"
                                  : "failed",
          format, arguments);
    va_end(arguments);
    return code;
}

int fail_as(int code, const char *protocol_code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(code, protocol_code, format, arguments);
    va_end(arguments);
    return code;
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(EXIT_DONE, NULL, format, arguments);
    va_end(arguments);
}
