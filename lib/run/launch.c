#include "run/launch.h"

#include <string.h>
#include <unistd.h>

#include "base/unix_group.h"
#include "spec/script.h"
#include "spec/variables.h"

const char **launch_inherit(const char *const *environment, struct arena *arena)
{
    static const char *const addressed_to_us[] = {
        "NOTIFY_SOCKET",  "WATCHDOG_PID",    "WATCHDOG_USEC",    "LISTEN_PID",      "LISTEN_FDS",
        "LISTEN_FDNAMES", "COPPICE_SERVICE", "COPPICE_INSTANCE", "COPPICE_REPLICA",
    };
    AUTO_ARRAY const char **kept = NULL;
    for (const char *const *variable = environment; *variable; variable++) {
        bool is_ours = !strchr(*variable, '=');
        for (size_t index = 0; index < COUNT_OF(addressed_to_us); index++)
            is_ours |= variable_compare(*variable, addressed_to_us[index]) == 0;
        if (!is_ours)
            arrput(kept, arena_strdup(arena, *variable));
    }
    const char **set = NULL;
    variables_overlay(&set, variables_sort(kept));
    return set;
}

static void set(struct launch *launch, const char *name, const char *value)
{
    const char *variable = arena_printf(&launch->arena, "%s=%s", name, value);
    variables_overlay(&launch->variables, (struct strings){&variable, 1});
}

static void publish_variables(struct launch *launch)
{
    const char *path = variables_get(strings_view(launch->variables), "PATH");
    launch->request.search_path = path ? path : DEFAULT_PATH;
    arrput(launch->variables, NULL);
    (void)arrpop(launch->variables); /* it stays in memory, as the end of the list */
    launch->request.env = launch->variables;
}

void launch_set(struct launch *launch, const char *name, const char *value)
{
    set(launch, name, value);
    publish_variables(launch);
}

static void choose_variables(struct launch *launch, const struct supervisor *supervisor,
                             const struct spec *spec, const struct service *service)
{
    const struct account *account = launch->request.account;
    variables_overlay(&launch->variables, service_dotenv(spec, service));
    variables_overlay(&launch->variables, strings_view(supervisor->environment));
    set(launch, "PWD", service->dir);
    if (account) {
        set(launch, "HOME", account->home);
        set(launch, "USER", account->name);
        set(launch, "LOGNAME", account->name);
    }
    variables_overlay(&launch->variables, service->env);
    publish_variables(launch);
}

/* Takes the variables that the shell may drop past it under other names, and returns the start of a command
 * that restores them; or "" if there are none. */
static const char *protect_variables(struct launch *launch)
{
    AUTO_ARRAY const char **at_risk = NULL;
    EACH (variable, launch->variables) {
        /* Bash exports its functions under such names, and they are only for shells. */
        if (script_may_drop(variable) && strncmp(variable, "BASH_FUNC_", strlen("BASH_FUNC_")) != 0)
            arrput(at_risk, variable);
    }
    AUTO_TEXT struct text options = {0}, assignments = {0};
    EACH (variable, at_risk) {
        const char *carrier = arena_printf(&launch->arena, "COPPICE_CARRIED_%td", (ptrdiff_t)variable_index);
        launch_set(launch, carrier, variable);
        text_printf(&options, "-u %s ", carrier);
        text_printf(&assignments, "\"$%s\" ", carrier);
    }
    return at_risk ? arena_printf(&launch->arena, "/usr/bin/env %s-- %s", options.bytes, assignments.bytes)
                   : "";
}

/* Where it can, the shell becomes the program: then the pid, the signals and the exit status are the
 * program's. */
static const char *adapt_script(struct launch *launch, const char *script, bool has_args)
{
    if (!script_is_one_command(script))
        return script;
    script += strspn(script, " \t\n");
    bool is_program = script_is_one_program(script);
    if (is_program && strncmp(script, "exec ", strlen("exec ")) == 0)
        script += strlen("exec ");
    return arena_printf(&launch->arena, "%s%s%.*s%s", is_program ? "exec " : "",
                        is_program ? protect_variables(launch) : "", (int)strcspn(script, "\n"), script,
                        has_args && !script_mentions_arguments(script) ? " \"$@\"" : "");
}

static void choose_words(struct launch *launch, const struct command_line *command, char **args)
{
    if (command->script) {
        arrput(launch->words, "/bin/sh");
        arrput(launch->words, "-c");
        arrput(launch->words, adapt_script(launch, command->script, arrlen(args) > 0));
        if (arrlen(args))
            arrput(launch->words, "sh"); /* $0 */
    }
    for (size_t index = 0; index < command->argv.count; index++)
        arrput(launch->words, command->argv.items[index]);
    EACH (word, args)
        arrput(launch->words, word);
    arrput(launch->words, NULL);
    launch->request.argv = launch->words;
}

static void choose_limits(struct launch *launch, const struct supervisor *supervisor,
                          const struct limits *wanted)
{
    static const struct resource_limit kinds[LIMIT_COUNT] = {
        [LIMIT_OPEN_FILES] = {.resource = RLIMIT_NOFILE, .name = "open_files"},
        [LIMIT_PROCESSES] = {.resource = RLIMIT_NPROC, .name = "processes"},
        [LIMIT_ADDRESS_SPACE] = {.resource = RLIMIT_AS, .name = "address_space"},
        [LIMIT_CORE] = {.resource = RLIMIT_CORE, .name = "core"},
    };
    launch->request.limits = launch->limits;
    for (int kind = 0; kind < LIMIT_COUNT; kind++) {
        struct resource_limit limit = kinds[kind];
        int64_t value = wanted ? wanted->values[kind] : UNSET;
        if (value != UNSET)
            limit.value.rlim_cur = limit.value.rlim_max = value == INT64_MAX ? RLIM_INFINITY : (rlim_t)value;
        else if (kind == LIMIT_OPEN_FILES) /* the supervisor has raised its own */
            limit.value = supervisor->open_files;
        else
            continue;
        launch->limits[launch->request.limit_count++] = limit;
    }
}

static struct spawn_setting setting(int value)
{
    return (struct spawn_setting){.is_set = value != INHERITED, .value = value};
}

bool launch_prepare(struct launch *launch, const struct supervisor *supervisor, const struct spec *spec,
                    const struct service *service, const struct command_line *command, char **args,
                    struct text *problem)
{
    launch->request.dir = service->dir;
    if (service->attributes->user &&
        !(launch->request.account = account_find(service->attributes->user, &launch->arena))) {
        text_printf(problem, "there is no user '%s'", service->attributes->user);
        return false;
    }
    launch->request.group = service->attributes->group;
    if (service->attributes->group && !unix_group_find(service->attributes->group, &launch->request.gid)) {
        text_printf(problem, "there is no group '%s'", service->attributes->group);
        return false;
    }
    launch->request.nice = setting(service->attributes->nice);
    launch->request.oom_score_adj = setting(service->attributes->oom_score_adj);
    launch->request.umask = setting(service->attributes->umask);
    choose_variables(launch, supervisor, spec, service);
    choose_words(launch, command, args);
    choose_limits(launch, supervisor, service->limits);
    return true;
}

void launch_release(struct launch *launch)
{
    arrfree(launch->words);
    arrfree(launch->variables);
    arena_release(&launch->arena);
}
