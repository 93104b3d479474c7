/* The keys that Compose lets one write in a short way and in a long one. */
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/compose.h"
#include "convert/import/template_string.h"

const char *compose_port(struct model *model, const struct value *port)
{
    if (port->kind != VALUE_MAP)
        return value_scalar(model, "ports", port).template_string;
    AUTO_FIELDS struct fields fields = {.model = model};
    fields_add(&fields, "ports", port);
    const char *address = field_scalar(&fields, "host_ip").template_string,
               *target = field_scalar(&fields, "target").template_string;
    const char *published = field_scalar(&fields, "published").template_string;
    const char *protocol = field_scalar(&fields, "protocol").template_string;
    fields_warn_unused(&fields, NULL);
    if (!target) {
        diag_error(model->diag, port->at, "this port has no 'target'");
        return NULL;
    }
    AUTO_TEXT struct text text = {0};
    if (address)
        text_printf(&text, strchr(address, ':') && *address != '[' ? "[%s]:" : "%s:", address);
    if (address || published)
        text_printf(&text, "%s:", published ? published : "");
    text_printf(&text, "%s%s%s", target, protocol ? "/" : "", protocol ? protocol : "");
    return arena_strdup(&model->arena, text.bytes);
}

int compose_port_number(struct model *model, const char *port, bool published)
{
    AUTO_FREE char *text = xstrdup(template_string_expand(model, port, 1));
    char *slash = strchr(text, '/');
    if (slash && strcmp(slash, "/tcp") != 0)
        return 0;
    if (slash)
        *slash = '\0';
    char *colon = strrchr(text, ':'), *end;
    if (published && !colon)
        return 0;
    if (published) {
        *colon = '\0';
        colon = strrchr(text, ':');
    }
    long number = strtol(colon ? colon + 1 : text, &end, 10);
    return !*end && number > 0 && number <= LAST_PORT ? (int)number : 0;
}

static struct mount long_mount(struct model *model, const struct value *volume)
{
    AUTO_FIELDS struct fields fields = {.model = model};
    fields_add(&fields, "volumes", volume);
    const char *type = field_scalar(&fields, "type").template_string;
    struct mount mount = {.source = field_scalar(&fields, "source").template_string,
                          .target = field_scalar(&fields, "target").template_string,
                          .is_memory = type && strcmp(type, "tmpfs") == 0};
    mount.is_path = mount.source && type && strcmp(type, "bind") == 0;
    mount.options = scalar_flag(model, field_scalar(&fields, "read_only"), false) ? "ro" : NULL;
    fields_warn_unused(&fields, NULL);
    return mount;
}

static struct mount short_mount(struct model *model, const struct value *volume)
{
    const char *text = value_scalar(model, "volumes", volume).template_string,
               *colon = text ? strchr(text, ':') : NULL;
    if (!colon)
        return (struct mount){.target = text};
    size_t length = strcspn(colon + 1, ":");
    struct mount mount = {.source = arena_strndup(&model->arena, text, (size_t)(colon - text)),
                          .target = arena_strndup(&model->arena, colon + 1, length),
                          .options = colon[1 + length] ? colon + 2 + length : NULL};
    const char *now = template_string_expand(model, mount.source, 1);
    mount.is_path = *mount.source && strchr("./~", *now);
    return mount;
}

struct mount compose_mount(struct model *model, const struct value *volume)
{
    struct mount mount = volume->kind == VALUE_MAP ? long_mount(model, volume) : short_mount(model, volume);
    if (mount.is_path && *mount.source != '~' && *mount.source != REFERENCE_OPEN)
        mount.source = scalar_path(model, (struct scalar){.template_string = mount.source, .at = volume->at});
    return mount;
}

struct values compose_unique_items(struct compose_service *compose, const char *key)
{
    struct model *model = compose->model;
    struct values items = field_items(compose->fields, key), unique = {0};
    struct {
        const char *key;
        const struct value *value;
    } *index = NULL;
    for (size_t i = 0; i < items.count; i++) {
        const char *identity = strcmp(key, "ports") == 0 ? compose_port(model, items.items[i])
                                                         : compose_mount(model, items.items[i]).target;
        identity = identity ? template_string_expand(model, identity, 1) : "";
        shput(index, identity, items.items[i]);
    }
    for (ptrdiff_t i = 0; i < shlen(index); i++)
        MODEL_ADD(model, unique, index[i].value);
    shfree(index);
    return unique;
}

void compose_env_files(struct compose_service *compose, struct env_files *files)
{
    struct model *model = compose->model;
    const struct model_service *service = compose->service;
    struct values items = field_items(compose->fields, "env_file");
    if (!items.count)
        return;
    /* Compose reads them last of all, when an included project's own variables are gone. */
    files->scope.outer = model_scope_new(model, &model->scope);
    for (size_t i = 0; i < service->env.count; i++) {
        struct model_setting setting = service->env.items[i];
        shputs(files->scope.outer->definitions,
               ((struct definition){setting.name, setting.value, setting.at}));
    }
    for (size_t i = 0; i < items.count; i++) {
        AUTO_FIELDS struct fields entry = {.model = model};
        bool is_long = items.items[i]->kind == VALUE_MAP;
        if (is_long)
            fields_add(&entry, "env_file", items.items[i]);
        struct scalar path =
            is_long ? field_scalar(&entry, "path") : value_scalar(model, "env_file", items.items[i]);
        path.template_string = scalar_path(model, path);
        struct model_env_file file = {
            scalar_text(model, path),
            .is_optional = !scalar_flag(model, field_scalar(&entry, "required"), true), .at = path.at};
        bool is_raw = scalar_choice(model, field_scalar(&entry, "format"), (const char *const[]){"raw", NULL},
                                    UNSET) == 0;
        if (file.path)
            env_files_add(files, is_raw ? DIALECT_RAW : DIALECT_COMPOSE, file);
        fields_warn_unused(&entry, NULL);
    }
}
