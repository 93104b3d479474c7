#include "convert/import/fields.h"

#include <string.h>

#include "base/containers.h"
#include "convert/import/paths.h"
#include "convert/import/template_string.h"

enum { COST_OF_VALUE = 32 };

void fields_add(struct fields *fields, const char *key, const struct value *map)
{
    struct model *model = fields->model;
    if (map->kind != VALUE_MAP) {
        if (map->kind != VALUE_NULL)
            diag_error(model->diag, map->at, "'%s' must be a map", key);
        return;
    }
    for (size_t i = 0; i < map->count && model_count_work(model, COST_OF_VALUE + map->pairs[i].key.count);
         i++) {
        const struct pair *pair = &map->pairs[i];
        if (pair->value.tag == TAG_RESET) {
            if (fields->index)
                (void)shdel(fields->index, pair->key.text);
            continue;
        }
        if (pair->value.tag == TAG_OVERRIDE || shgeti(fields->index, pair->key.text) < 0)
            shputs(fields->index, ((struct field){.key = pair->key.text}));
        struct field *known = shgetp(fields->index, pair->key.text);
        MODEL_ADD(model, known->layers, pair);
    }
}

struct fields fields_of(struct fields *fields, const char *key)
{
    struct fields inner = {.model = fields->model};
    struct layers layers = field_layers(fields, key);
    for (size_t i = 0; i < layers.count; i++)
        fields_add(&inner, key, &layers.items[i]->value);
    return inner;
}

void fields_warn_unused(struct fields *fields, const struct hint *hints)
{
    for (ptrdiff_t i = 0; i < shlen(fields->index); i++) {
        const struct field *known = &fields->index[i];
        for (size_t j = 0; j < known->layers.count && !known->used; j++)
            if (strncmp(known->key, "x-", 2) != 0)
                warn_left_out(fields->model, known->key, known->layers.items[j]->key.at, hints);
    }
}

void fields_release(struct fields *fields)
{
    shfree(fields->index);
}

const struct pair *field_peek(struct fields *fields, const char *key)
{
    const struct field *known = shgetp_null(fields->index, key);
    const struct pair *top = known ? known->layers.items[known->layers.count - 1] : NULL;
    return top && top->value.kind != VALUE_NULL ? top : NULL;
}

struct layers field_layers(struct fields *fields, const char *key)
{
    struct field *known = shgetp_null(fields->index, key);
    if (!known)
        return (struct layers){0};
    known->used = true;
    return known->layers;
}

const struct pair *field(struct fields *fields, const char *key)
{
    field_layers(fields, key);
    return field_peek(fields, key);
}

struct scalar field_scalar(struct fields *fields, const char *key)
{
    const struct pair *pair = field(fields, key);
    return value_scalar(fields->model, key, pair ? &pair->value : NULL);
}

struct values field_items(struct fields *fields, const char *key)
{
    struct values items = {0};
    struct layers layers = field_layers(fields, key);
    for (size_t i = 0; i < layers.count; i++) {
        const struct value *value = &layers.items[i]->value;
        if (value->kind == VALUE_SCALAR || value->kind == VALUE_MAP)
            MODEL_ADD(fields->model, items, value);
        for (size_t j = 0; value->kind == VALUE_LIST && j < value->count; j++)
            if (value->items[j].kind != VALUE_NULL && value->items[j].tag != TAG_RESET &&
                model_count_work(fields->model, COST_OF_VALUE))
                MODEL_ADD(fields->model, items, &value->items[j]);
    }
    return items;
}

static void remove_setting(struct model *model, struct model_settings *settings, const char *name)
{
    struct model_settings kept = {0};
    for (size_t i = 0; i < settings->count && model_count_work(model, COST_OF_VALUE); i++)
        if (strcmp(settings->items[i].name, name) != 0)
            MODEL_ADD(model, kept, settings->items[i]);
    *settings = kept;
}

void field_settings(struct fields *fields, const char *key, struct model_settings *settings)
{
    struct model *model = fields->model;
    struct values items = field_items(fields, key);
    for (size_t i = 0; i < items.count; i++) {
        const struct value *item = items.items[i];
        for (size_t j = 0; item->kind == VALUE_MAP && j < item->count; j++) {
            const struct pair *pair = &item->pairs[j];
            if (pair->value.tag == TAG_RESET) {
                remove_setting(model, settings, pair->key.text);
                continue;
            }
            const char *value = value_scalar(model, pair->key.text, &pair->value).template_string;
            add_setting(model, settings, (struct model_setting){pair->key.text, value, pair->key.at});
        }
        const char *template_string =
            item->kind == VALUE_MAP ? NULL : value_scalar(model, key, item).template_string;
        if (template_string) {
            size_t length = strcspn(template_string, "=");
            add_setting(model, settings,
                        (struct model_setting){arena_strndup(&model->arena, template_string, length),
                                               template_string[length] ? template_string + length + 1 : NULL,
                                               item->at});
        }
    }
}

struct scalar value_scalar(struct model *model, const char *key, const struct value *value)
{
    struct scalar scalar = {.key = key};
    if (!value || value->kind == VALUE_NULL || !model_count_work(model, COST_OF_VALUE + value->count))
        return scalar;
    scalar.at = value->at;
    if (value->kind != VALUE_SCALAR)
        diag_error(model->diag, value->at, "expected text for '%s', not a %s", key,
                   value->kind == VALUE_MAP ? "map" : "list");
    else
        scalar.template_string =
            model->dollars_are_text ? value->text : template_string_parse(model, value->text, value->at);
    return scalar;
}

struct strings value_words(struct model *model, const char *key, const struct value *list)
{
    struct strings words = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct value *item = &list->items[i];
        const char *word =
            item->kind == VALUE_NULL ? item->text : value_scalar(model, key, item).template_string;
        if (word)
            MODEL_ADD(model, words, word);
    }
    return words;
}

const char *scalar_path(struct model *model, struct scalar path)
{
    for (const char *const *file = model->request->files; path.template_string && *file; file++)
        if (strcmp(*file, path.at.file) == 0)
            return path.template_string;
    return path.template_string ? paths_rebase(model, path.at.file, path.template_string) : NULL;
}

void warn_of_implicit_files(struct model *model)
{
    const char *dot = strrchr(model->file, '.');
    static const char *const endings[] = {"yaml", "yml"};
    for (size_t i = 0; dot && !model->request->files[1] && i < COUNT_OF(endings); i++) {
        AUTO_FREE char *path =
            xasprintf("%.*s.override.%s", (int)(dot - model->file), model->file, endings[i]);
        if (model_read(model, path, &(struct text){0}) == 0)
            diag_warning(model->diag, (struct position){model->file, 1, 1},
                         "'%s' is left out; to apply it, name it after this file", path);
    }
}
