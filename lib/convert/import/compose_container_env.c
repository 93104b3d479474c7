/* How variables reach a container. Where they can, values stay in the environment of the docker client, which
 * `ps` does not show, and -e only names them. */
#include <string.h>

#include "base/containers.h"
#include "convert/import/compose.h"
#include "convert/import/template_string.h"
#include "spec/script.h"
#include "spec/variables.h"

struct name {
    const char *key;
};

static void note_variables(struct model *model, const char *template_string, struct name **names)
{
    while (template_string && (template_string = strchr(template_string, REFERENCE_OPEN)) &&
           model_count_work(model, 1)) {
        const struct variable_reference *variable = template_string_next_variable(model, &template_string);
        if (variable->name)
            shputs(*names, (struct name){variable->name});
        note_variables(model, variable->operand, names);
    }
}

/* These would change the client or its shell, or be changed by them. */
static bool affects_client(const char *name)
{
    static const char *const names[] = {"PATH",        "HOME",  "HTTP_PROXY", "HTTPS_PROXY", "http_proxy",
                                        "https_proxy", "PWD",   "OLDPWD",     "IFS",         "OPTIND",
                                        "PPID",        "SHLVL", "_"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return strncmp(name, "DOCKER_", strlen("DOCKER_")) == 0 || strncmp(name, "LD_", strlen("LD_")) == 0;
}

static bool shell_may_drop(struct model *model, const char *name)
{
    return script_may_drop(arena_printf(&model->arena, "%s=", name));
}

static bool docker_reads_alike(struct env_files *files)
{
    struct model *model = files->model;
    struct variable_scope raw = {0};
    bool is_alike = true;
    for (size_t i = 0; i < files->files.count; i++) {
        is_alike &= !files->files.items[i].is_optional;
        dotenv_read_as(model, DIALECT_RAW, model_join(model, model->folder, files->files.items[i].path),
                       &raw);
    }
    is_alike &= shlen(raw.definitions) == shlen(files->scope.definitions);
    for (ptrdiff_t i = 0; i < shlen(raw.definitions) && is_alike; i++) {
        const struct definition *own = &raw.definitions[i],
                                *wanted = shgetp_null(files->scope.definitions, own->key);
        is_alike = wanted && own->value && wanted->value && strcmp(own->value, wanted->value) == 0;
    }
    shfree(raw.definitions);
    return is_alike;
}

/* Whether the files, read by coppice, would change anything but the container's environment. */
static bool files_interfere(struct env_files *files, const struct model_settings *env, const char *script)
{
    struct model *model = files->model;
    struct name *used = NULL;
    note_variables(model, script, &used);
    for (size_t i = 0; i < env->count; i++) {
        note_variables(model, env->items[i].value, &used);
        if (!env->items[i].value)
            shputs(used, (struct name){env->items[i].name});
    }
    for (ptrdiff_t i = 0; i < shlen(files->scope.definitions); i++) {
        const struct definition *definition = &files->scope.definitions[i];
        if (shell_may_drop(model, definition->key) || !env_files_provide(files, definition))
            note_variables(model, definition->value, &used);
    }
    bool interferes = false;
    EACH (variable, files->variables) {
        const char *name = arena_strndup(&model->arena, variable, strcspn(variable, "="));
        const char *outside = model_value_now(model, name);
        bool is_same = outside && strcmp(outside, strchr(variable, '=') + 1) == 0;
        interferes |= affects_client(name) || (!is_same && shgeti(used, name) >= 0);
    }
    shfree(used);
    return interferes;
}

/* NAME=$NAME changes nothing, unless it makes an unset variable empty. */
static bool is_own_name(struct model *model, const struct model_setting *setting)
{
    const struct variable_reference *variable =
        template_string_is_one_variable(setting->value)
            ? template_string_next_variable(model, &(const char *){setting->value})
            : NULL;
    return variable && variable->name && !*variable->sign && strcmp(variable->name, setting->name) == 0 &&
           model_value_now(model, setting->name);
}

/* A value that only a shell can work out, such as ${NAME:+text}. */
static bool needs_shell(struct model *model, const char *template_string)
{
    while ((template_string = strchr(template_string, REFERENCE_OPEN)) && model_count_work(model, 1)) {
        const struct variable_reference *variable = template_string_next_variable(model, &template_string);
        if (strchr(variable->sign, '+') || (*variable->sign == '-' && *variable->operand) ||
            needs_shell(model, variable->operand))
            return true;
    }
    return false;
}

struct option {
    const char *key;
    struct model_setting value;
    bool is_inline;
};

/* The script must see the outside value of each variable that it uses, and an inline value adds to those. */
static void choose_inline(struct model *model, struct option *options, const char *script)
{
    struct name *used = NULL;
    note_variables(model, script, &used);
    for (bool has_changed = true; has_changed && model_count_work(model, shlenu(options));) {
        has_changed = false;
        for (ptrdiff_t i = 0; i < shlen(options); i++) {
            const struct model_setting *setting = &options[i].value;
            if (options[i].is_inline || !setting->value)
                continue;
            options[i].is_inline = affects_client(setting->name) || shell_may_drop(model, setting->name) ||
                                   needs_shell(model, setting->value) ||
                                   (shgeti(used, setting->name) >= 0 && !is_own_name(model, setting));
            if (options[i].is_inline)
                note_variables(model, setting->value, &used);
            has_changed |= options[i].is_inline;
        }
    }
    shfree(used);
}

struct strings compose_container_env(struct compose_service *compose, const char *script,
                                     struct strings *paths)
{
    struct model *model = compose->model;
    struct model_service *service = compose->service;
    AUTO_ENV_FILES struct env_files files = {.model = model};
    compose_env_files(compose, &files);
    struct option *options = NULL;
    if (docker_reads_alike(&files)) {
        for (size_t i = 0; i < files.files.count; i++)
            MODEL_ADD(model, *paths, files.files.items[i].path);
    } else {
        if (files_interfere(&files, &service->env, script))
            env_files_detach(&files);
        if (files.files.count)
            diag_warning(model->diag, files.files.items[0].at,
                         "coppice reads this for the container; a variable that is added later also needs "
                         "its '-e NAME'");
        for (ptrdiff_t i = 0; i < shlen(files.scope.definitions); i++) {
            struct definition definition = files.scope.definitions[i];
            bool is_dropped = shell_may_drop(model, definition.key);
            shputs(options, ((struct option){.key = definition.key,
                                             .value = {definition.key, is_dropped ? definition.value : NULL,
                                                       definition.at}}));
        }
        env_files_apply(&files, service);
        /* Those that the shell may drop go inline, so they need no warning. */
        service->file_variables.count = 0;
        for (size_t i = 0; i < arrlenu(files.variables); i++)
            if (!script_may_drop(files.variables[i]))
                service->file_variables.items[service->file_variables.count++] = files.variables[i];
    }
    for (size_t i = 0; i < service->env.count; i++)
        shputs(options, ((struct option){.key = service->env.items[i].name, .value = service->env.items[i]}));
    choose_inline(model, options, script);

    struct strings words = {0};
    service->env = (struct model_settings){0};
    for (ptrdiff_t i = 0; i < shlen(options); i++) {
        struct model_setting setting = options[i].value;
        MODEL_ADD(model, words,
                  options[i].is_inline ? arena_printf(&model->arena, "%s=%s", setting.name, setting.value)
                                       : setting.name);
        if (!options[i].is_inline && setting.value)
            MODEL_ADD(model, service->env, setting);
    }
    shfree(options);
    return words;
}
