/* The keys that Compose lets one write in a short way and in a long one. */
#include <stdlib.h>
#include <string.h>

#include "convert/import/compose.h"
#include "convert/import/paths.h"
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

struct strings compose_env_files(struct compose_service *compose)
{
    struct model *model = compose->model;
    struct strings files = {0};
    struct values items = field_items(compose->fields, "env_file");
    for (size_t i = 0; i < items.count; i++) {
        AUTO_FIELDS struct fields entry = {.model = model};
        bool is_long = items.items[i]->kind == VALUE_MAP;
        if (is_long)
            fields_add(&entry, "env_file", items.items[i]);
        struct scalar path =
            is_long ? field_scalar(&entry, "path") : value_scalar(model, "env_file", items.items[i]);
        paths_add_env_file(model, &files, scalar_path(model, path), path.at);
        struct scalar required = field_scalar(&entry, "required");
        if (!scalar_flag(model, required, true))
            diag_warning(model->diag, required.at,
                         "'required' is left out: coppice needs each file that it lists");
        fields_warn_unused(&entry, NULL);
    }
    return files;
}
