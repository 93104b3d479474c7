#include "run/one_off.h"

#include "base/instance_name.h"
#include "proc/foreground.h"
#include "run/launch.h"
#include "run/limits.h"
#include "spec/variables.h"

#include <string.h>
#include <unistd.h>

static bool describes_terminal(const char *variable)
{
    static const char *const names[] = {"TERM",  "COLORTERM", "TERMINFO", "COLUMNS",
                                        "LINES", "TMUX",      "TMUX_PANE"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (variable_compare(variable, names[index]) == 0)
            return true;
    return false;
}

/* The stack's environment, with what the service would otherwise lack of the caller's. The terminal is the
 * caller's. */
static const char **choose_environment(const struct one_off *one_off, const struct service *service,
                                       struct arena *arena)
{
    AUTO_ARRAY const char **callers = launch_inherit((const char *const *)environ, arena);
    AUTO_ARRAY const char **stacks = launch_inherit(inputs_environment(one_off->inputs), arena);
    AUTO_ARRAY const char **chosen = NULL;
    EACH (variable, callers)
        if (describes_terminal(variable) || !variables_find(service_dotenv(one_off->spec, service), variable))
            arrput(chosen, variable);
    EACH (variable, stacks)
        if (!describes_terminal(variable))
            arrput(chosen, variable);
    const char **set = NULL;
    variables_overlay(&set, variables_sort(chosen));
    return set;
}

int one_off_run(const struct one_off *one_off, struct text *problem)
{
    AUTO_LAUNCH struct launch launch = {0};
    AUTO(diag_release) struct diag diag = {0};
    int number = instance_number(one_off->instance);
    const struct service *service =
        number ? spec_instance(one_off->spec, one_off->entry, number, &launch.arena, &diag)
               : one_off->entry->service;
    if (!service) {
        diag_render(&diag, false, problem);
        return -1;
    }
    if (one_off->argv.count)
        service = service_with_command(one_off->spec, one_off->entry, service, one_off->argv, &launch.arena);
    AUTO_ARRAY const char **environment = choose_environment(one_off, service, &launch.arena);
    struct supervisor inherited = {.environment = environment};
    getrlimit(RLIMIT_NOFILE, &inherited.open_files);
    if (!launch_prepare(&launch, &inherited, one_off->spec, service, &service->command, NULL, problem))
        return -1;
    launch_set(&launch, "COPPICE_SERVICE", one_off->entry->name);
    launch_set(&launch, "COPPICE_INSTANCE", one_off->instance);
    struct foreground_limits limits = {.wanted = limits_of(service),
                                       .stop_signal = service->stop->signal,
                                       .stop_timeout = service->stop->timeout};
    return foreground_run(&launch.request, limits);
}
