#include "spec/script.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "spec/port_variables.h"

#define BLANKS " \t\n"

/* What /bin/sh, be it dash or bash, runs without looking for a program. */
static const char shell_words[] =
    " . : [ alias bg break builtin case cd command continue declare echo eval exec exit export false fg for "
    "function getopts hash if jobs kill let local printf pwd read readonly return select set shift source "
    "test time times trap true type ulimit umask unalias unset until wait while ";

char *script_first_program(const char *script)
{
    script += strspn(script, BLANKS);
    if (strncmp(script, "exec ", strlen("exec ")) == 0)
        script += strlen("exec") + strspn(script + strlen("exec"), BLANKS);
    size_t length = strcspn(script, BLANKS ";&|<>()$`\\\"'*?[]{}~=#!");
    const char *rest = script + length + strspn(script + length, BLANKS);
    bool is_whole_word = length > 0 && *script != '-' && strchr(BLANKS ";&|", script[length]);
    /* Not the name of a new function, nor a program that the script can do without. */
    if (!is_whole_word || *rest == '(' || strstr(rest, "||"))
        return NULL;
    AUTO_FREE char *spaced = xasprintf(" %.*s ", (int)length, script);
    return strstr(shell_words, spaced) ? NULL : xasprintf("%.*s", (int)length, script);
}

bool script_is_one_command(const char *script)
{
    script += strspn(script, BLANKS);
    const char *rest = script + strcspn(script, ";&|#\n");
    return *script != '(' && !rest[strspn(rest, BLANKS)];
}

bool script_is_one_program(const char *script)
{
    AUTO_FREE char *program = script_is_one_command(script) ? script_first_program(script) : NULL;
    return program;
}

bool script_mentions_arguments(const char *script)
{
    for (const char *dollar = script; (dollar = strchr(dollar, '$')); dollar++) {
        char next = dollar[dollar[1] == '{' ? 2 : 1];
        if (next && strchr("@*123456789", next))
            return true;
    }
    return false;
}

bool script_may_drop(const char *variable)
{
    const char *end = variable;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return *end != '=' || isdigit((unsigned char)*variable);
}

char *script_variable_warning(const struct spec *spec, const struct service *service)
{
    const char *script = service->command.script;
    for (size_t i = 0; script && i < service->env.count; i++) {
        const char *variable = service->env.items[i];
        /* For a single program, the executor carries them past the shell. */
        if (script_may_drop(variable) && !script_is_one_program(script))
            return xasprintf("may not get the variable '%.*s', because /bin/sh may drop such a name; make "
                             "'command' a list, or a single program",
                             (int)strcspn(variable, "="), variable);
    }
    return port_unfilled_warning(spec, service);
}
