#include "convert/import/supervisord_values.h"

#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/import/paths.h"
#include "convert/import/template_string.h"
#include "spec/substitute.h"

#define SPACES " \t\n"
#define HERE "%(here)s"
enum { MAX_WIDTH = 20 };

struct ini_option *option_raw(const struct section *section, const char *key)
{
    struct ini_option *found = shgetp_null(section->own->options, key);
    struct ini_option *shared = section->defaults ? shgetp_null(section->defaults->options, key) : NULL;
    if (found)
        found->used = true;
    if (shared)
        shared->used = true;
    return found ? found : shared;
}

static const char *find_setting(struct model *model, const struct model_settings *settings, const char *name)
{
    for (size_t i = settings && model_count_work(model, settings->count) ? settings->count : 0; i-- > 0;)
        if (strcmp(settings->items[i].name, name) == 0)
            return settings->items[i].value;
    return NULL;
}

static const char *expand_variable(const struct section *section, const char *name, struct position at)
{
    struct model *model = section->model;
    const char *value = find_setting(model, section->env, name);
    value = value ? value : find_setting(model, &model->env, name);
    if (value && section->sees_env && !template_string_is_constant(value) &&
        !name[variable_name_length(name)]) {
        if (section->is_command && strpbrk(template_string_expand(model, value, 1), "\"'\\" SPACES))
            diag_warning(model->diag, at,
                         "the spaces, quotes or backslashes in '%s' may now give '%s' other arguments", name,
                         section->program);
        return template_string_variable(model, (struct variable_reference){.name = name, .at = at});
    }
    if (value || !*name || name[variable_name_length(name)])
        return value;
    model_warn_once(
        model, at,
        "here and elsewhere, a variable that is not set is now empty; supervisord refused to start");
    return template_string_variable(model, (struct variable_reference){.name = name, .at = at});
}

static const char *expand_name(const struct section *section, const char *name, int width, struct position at)
{
    struct model *model = section->model;
    if (strncmp(name, "ENV_", 4) == 0)
        return expand_variable(section, name + 4, at);
    if (strcmp(name, "here") == 0) {
        AUTO_FREE char *folder = path_absolute(model_folder_of(model, at.file));
        return template_string_literal(model, folder);
    }
    if (strcmp(name, "host_node_name") == 0) {
        diag_warning(model->diag, at,
                     "'host_node_name' becomes the variable HOSTNAME, which you must export");
        return template_string_variable(model, (struct variable_reference){.name = "HOSTNAME", .at = at});
    }
    if (!section->program)
        return NULL;
    if (strcmp(name, "process_num") == 0)
        return template_string_variable(
            model, (struct variable_reference){.first = section->first_process, .width = width, .at = at});
    if (strcmp(name, "numprocs") == 0)
        return arena_printf(&model->arena, "%0*d", width, section->process_count);
    return strcmp(name, "program_name") == 0 ? section->program
           : strcmp(name, "group_name") == 0 ? section->group
                                             : NULL;
}

static const char *expand(const struct section *section, const char *text, struct position at)
{
    struct model *model = section->model;
    AUTO_TEXT struct text template_string = {0};
    for (const char *percent; (percent = strchr(text, '%'));) {
        text_add(&template_string, text, (size_t)(percent - text));
        if (percent[1] == '%') {
            text_add_string(&template_string, "%");
            text = percent + 2;
            continue;
        }
        const char *close = percent[1] == '(' ? strchr(percent, ')') : NULL;
        const char *type = close ? close + 1 + strspn(close + 1, "0123456789") : "";
        long width = close && close[1] == '0' && *type != 's' ? strtol(close + 1, NULL, 10) : 0;
        if (!*type || !strchr("sdi", *type) || width > MAX_WIDTH) {
            diag_error(model->diag, at, "expected %%(name)s after '%%'; for a percent sign, write %%%%");
            return "";
        }
        const char *name = arena_strndup(&model->arena, percent + 2, (size_t)(close - percent - 2));
        const char *value = expand_name(section, name, (int)width, at);
        if (!value)
            diag_error(model->diag, at, "supervisord has no %%(%s)s here", name);
        if (!value || !model_count_work(model, strlen(value)))
            return "";
        text_add_string(&template_string, value);
        text = type + 1;
    }
    text_add_string(&template_string, text);
    return model_count_work(model, template_string.length)
               ? arena_strdup(&model->arena, text_string(&template_string))
               : "";
}

struct scalar option(const struct section *section, const char *key)
{
    const struct ini_option *found = option_raw(section, key);
    if (!found)
        return (struct scalar){.key = key, .at = section->own->at};
    return (struct scalar){key, expand(section, found->value + strspn(found->value, SPACES), found->at),
                           found->at};
}

struct scalar option_seeing_env(const struct section *section, const char *key)
{
    struct section seeing = *section;
    seeing.sees_env = true;
    seeing.is_command = strcmp(key, "command") == 0;
    return option(&seeing, key);
}

const char *option_folder(const struct section *section, const char *key)
{
    const struct ini_option *found = option_raw(section, key);
    const char *rest =
        found && strncmp(found->value, HERE, strlen(HERE)) == 0 ? found->value + strlen(HERE) : NULL;
    const char *folder;
    if (rest && (!*rest || *rest == '/')) {
        rest += strspn(rest, "/");
        folder = paths_rebase(section->model, found->at.file, *rest ? expand(section, rest, found->at) : ".");
    } else {
        folder = option_seeing_env(section, key).template_string;
    }
    folder = folder ? template_string_with_default(section->model, folder, ".") : ".";
    return strcmp(folder, ".") == 0 ? NULL : folder;
}

struct strings option_list(const struct section *section, const char *key, const char *dividers)
{
    struct model *model = section->model;
    struct scalar scalar = option(section, key);
    const char *text = scalar_text(model, scalar);
    struct strings list = {0};
    for (size_t length; text && *(text += strspn(text, dividers)); text += length) {
        length = strcspn(text, dividers);
        MODEL_ADD(model, list, arena_strndup(&model->arena, text, length));
    }
    return list;
}

/* Returns NULL if a quote is never closed. */
static const char *read_value(struct model *model, const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, SPACES), *end;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return NULL;
        *cursor = end + 1;
        /* supervisord takes every quote off both ends. */
        while (start < end && strchr("\"'", *start))
            start++;
        while (end > start && strchr("\"'", end[-1]))
            end--;
        return arena_strndup(&model->arena, start, (size_t)(end - start));
    }
    end = start + strcspn(start, ",#\n");
    *cursor = *end == '#' ? end + strcspn(end, "\n") : end;
    while (end > start && strchr(SPACES, end[-1]))
        end--;
    return arena_strndup(&model->arena, start, (size_t)(end - start));
}

void option_environment(const struct section *section, struct model_settings *settings)
{
    struct model *model = section->model;
    struct scalar scalar = option(section, "environment");
    for (const char *at = scalar.template_string; at && *(at += strspn(at, "," SPACES));) {
        size_t length = strcspn(at, "=,\"'" SPACES);
        const char *name = arena_strndup(&model->arena, at, length);
        at += length + strspn(at + length, SPACES);
        const char *value = length && *at++ == '=' ? read_value(model, &at) : NULL;
        if (!value) {
            diag_error(model->diag, scalar.at, "'environment' must be like A=\"1\",B=\"2\"%s",
                       strpbrk(scalar.template_string, "\"'")
                           ? "; ' ;' and ' #' start a comment even in quotes"
                           : "");
            return;
        }
        /* It filled in the variables first, and then took the quotes off both ends. */
        const char *now = template_string_expand(model, value, 1);
        if (*now && (strchr("\"'", *now) || strchr("\"'", now[strlen(now) - 1])))
            diag_warning(model->diag, scalar.at, "'%s' now keeps a quote at its start or end", name);
        add_setting(model, settings, (struct model_setting){name, value, scalar.at});
    }
}

void section_warn_unused(const struct section *section, const struct hint *hints)
{
    const struct ini_option *options = section->own->options;
    for (ptrdiff_t i = 0; i < shlen(options); i++)
        if (!options[i].used)
            warn_left_out(section->model, options[i].key, options[i].at, hints);
}
