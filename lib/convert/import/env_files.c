#include "convert/import/env_files.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/template_string.h"
#include "spec/dotenv.h"
#include "spec/variables.h"

enum { UNREADABLE = INT32_MAX };

static const char *look_up_in_files(void *context, const char *name)
{
    struct env_files *files = context;
    const char *value = variables_get(strings_view(files->variables), name);
    return value ? value : model_dotenv(files->model, name);
}

static const char *look_up(void *context, const char *name)
{
    struct env_files *files = context;
    const char *value = variables_get(strings_view(files->variables), name);
    return value ? value : model_value_now(files->model, name);
}

static bool is_read_alike(struct model *model, const struct definition *definition, const char *value)
{
    return definition && definition->value && value &&
           strcmp(template_string_expand(model, definition->value, 1),
                  template_string_literal(model, value)) == 0;
}

/* Reads the file as coppice would, and counts the variables on which it differs from the old tool. */
static int count_differences(struct env_files *files, const struct text *contents, bool expands,
                             struct strings *variables)
{
    struct model *model = files->model;
    AUTO(diag_release) struct diag unwanted = {0};
    /* It has to pass `check` with nothing set in the shell. */
    if (expands && dotenv_expand("", contents, look_up_in_files, files, &model->arena, variables, &unwanted))
        return UNREADABLE;
    if (dotenv_expand("", contents, expands ? look_up : NULL, files, &model->arena, variables, &unwanted))
        return UNREADABLE;
    int count = 0;
    for (size_t i = 0; i < variables->count && model_count_work(model, strlen(variables->items[i])); i++) {
        const char *variable = variables->items[i], *equals = strchr(variable, '=');
        const char *name = arena_strndup(&model->arena, variable, (size_t)(equals - variable));
        count += !is_read_alike(model, shgetp_null(files->scope.definitions, name), equals + 1);
    }
    return count;
}

void env_files_add(struct env_files *files, enum dotenv_dialect dialect, struct model_env_file file)
{
    struct model *model = files->model;
    const char *path = model_join(model, model->folder, file.path);
    struct text contents;
    int error = model_read(model, path, &contents);
    if (error && !file.is_optional)
        diag_warning(model->diag, file.at,
                     "cannot read '%s': %s; it becomes optional, and will be read by coppice's rules",
                     file.path, strerror(-error));
    if (error) {
        file.is_optional = true;
        if (error == -ENOENT)
            MODEL_ADD(model, files->files, file);
        return;
    }

    dotenv_read_as(model, dialect, path, &files->scope);
    struct strings plain = {0}, expanded = {0};
    int differences = count_differences(files, &contents, false, &plain);
    file.expands = differences && count_differences(files, &contents, true, &expanded) < differences;
    if (differences == UNREADABLE && !file.expands)
        return;
    MODEL_ADD(model, files->files, file);
    if (model_count_work(model, arrlenu(files->variables)))
        variables_overlay(&files->variables, file.expands ? expanded : plain);
}

bool env_files_provide(struct env_files *files, const struct definition *definition)
{
    return is_read_alike(files->model, definition,
                         variables_get(strings_view(files->variables), definition->key));
}

void env_files_detach(struct env_files *files)
{
    files->files.count = 0;
    arrfree(files->variables);
}

static void warn_of_additions(struct env_files *files)
{
    struct model *model = files->model;
    EACH (variable, files->variables) {
        const char *name = arena_strndup(&model->arena, variable, strcspn(variable, "="));
        if (shgeti(files->scope.definitions, name) < 0)
            diag_warning(model->diag, files->files.items[0].at,
                         "'%s' is now set, by a line of an env file that was passed over before", name);
    }
}

void env_files_apply(struct env_files *files, struct model_service *service)
{
    struct model *model = files->model;
    service->env_files = files->files;
    service->file_variables = strings_keep(strings_view(files->variables), &model->arena);
    warn_of_additions(files);

    struct model_settings env = {0};
    for (ptrdiff_t i = 0; i < shlen(files->scope.definitions); i++) {
        const struct definition *definition = &files->scope.definitions[i];
        if (env_files_provide(files, definition))
            continue;
        MODEL_ADD(model, env, (struct model_setting){definition->key, definition->value, definition->at});
        if (definition->value)
            diag_warning(model->diag, definition->at,
                         "'%s' is copied into the stack file, since coppice would not read it alike here",
                         definition->key);
    }
    for (size_t i = 0; i < service->env.count; i++)
        MODEL_ADD(model, env, service->env.items[i]);
    service->env = env;
}

void env_files_release(struct env_files *files)
{
    shfree(files->scope.definitions);
    arrfree(files->variables);
}
