#include <string.h>

#include "base/containers.h"
#include "command.h"

static const struct {
    enum common_flag bit;
    struct flag flag;
} common_flags[] = {
    {WITH_FILE, {"file", 'f', "FILE", COMPLETE_FILE, "Use this stack file; several overlay in order"}},
    {WITH_NAME, {"name", 0, "NAME", COMPLETE_NOTHING, "Know the stack by this name, from any folder"}},
    {WITH_PROFILE, {"profile", 0, "NAME", COMPLETE_NOTHING, "Switch this profile on; may be repeated"}},
    {WITH_NO_WAIT, {.name = "no-wait", .help = "Return as soon as the request has been accepted"}},
    {WITH_JSON, {.name = "json", .help = "Print JSON, and nothing else, on standard output"}},
};

static void add_unless_taken(struct flag **flags, struct flag flag)
{
    EACH (other, *flags)
        if (other.letter == flag.letter)
            flag.letter = 0;
    arrput(*flags, flag);
}

struct flag *command_flags(const struct command *command)
{
    struct flag *flags = NULL;
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        arrput(flags, *flag);
    for (size_t i = 0; i < COUNT_OF(common_flags); i++)
        if (command->common_flags & common_flags[i].bit)
            add_unless_taken(&flags, common_flags[i].flag);
    add_unless_taken(&flags, (struct flag){.name = "help", .letter = 'h', .help = "Show this help"});
    return flags;
}

const char **flag_values(const struct cli_args *cli, const char *name)
{
    const char **values = NULL;
    EACH (given, cli->flags)
        if (strcmp(given.flag->name, name) == 0)
            arrput(values, given.value ? given.value : "");
    return values;
}

const char *flag_value(const struct cli_args *cli, const char *name)
{
    AUTO_ARRAY const char **values = flag_values(cli, name);
    return values ? arrlast(values) : NULL;
}

bool flag_given(const struct cli_args *cli, const char *name)
{
    return flag_value(cli, name) != NULL;
}

bool flag_duration(const char *name, const char *value, millis *out)
{
    enum quantity_error error = duration_parse(value, out);
    if (error == QUANTITY_NEEDS_UNIT)
        fail(EXIT_USAGE, "--%s %s needs a unit: %sms or %ss?", name, value, value, value);
    else if (error)
        fail(EXIT_USAGE, "--%s takes a duration such as 500ms, 30s or 2m, not '%s'", name, value);
    return !error;
}
