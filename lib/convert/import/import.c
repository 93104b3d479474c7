#include "convert/import/import.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/formats.h"
#include "convert/import/layout.h"
#include "convert/import/link.h"
#include "convert/import/other_formats.h"
#include "plan/stack.h"

struct format {
    const char *name;
    void (*read)(struct model *model);
};

static const struct format compose = {"Compose", compose_read},
                           process_compose = {"process-compose", process_compose_read},
                           procfile = {"Procfile", procfile_read},
                           supervisord = {"supervisord", supervisord_read};

static bool is_stack_file(const struct value *document)
{
    if (value_find(document, "supervisor") || value_find(document, "defaults") ||
        value_find(document, "groups"))
        return true;
    const struct value *services = value_find(document, "services");
    for (size_t i = 0; services && services->kind == VALUE_MAP && i < services->count; i++)
        if (value_find(&services->pairs[i].value, "ready") || value_find(&services->pairs[i].value, "env"))
            return true;
    return false;
}

static const struct format *recognise(struct model *model)
{
    struct position start = {model->file, 1, 1};
    const struct text *contents =
        model_require_text(model, model->file, (struct position){.file = model->file});
    if (!contents)
        return NULL;
    if (supervisord_recognise(contents))
        return &supervisord;
    if (procfile_recognise(model->file, contents))
        return &procfile;

    const char *refusal = other_format_refusal(contents);
    if (refusal) {
        diag_error(model->diag, start, "%s", refusal);
        return NULL;
    }

    /* YAML's errors help only if the file was meant to be YAML. */
    const char *text = text_string(contents);
    bool is_named_yaml = strcasestr(model->file, ".yml") || strcasestr(model->file, ".yaml");
    if (!is_named_yaml && strlen(text) < contents->length) {
        diag_error(model->diag, start, "the file has NUL bytes, as UTF-16 does; save it as UTF-8");
        return NULL;
    }
    bool may_be_yaml =
        is_named_yaml || strstr(text, "services") || strstr(text, "processes") || strstr(text, "include");
    const struct value *document = may_be_yaml ? model_require_yaml(model, model->file, start) : NULL;
    if (value_find(document, "processes") || value_find(document, "extends"))
        return &process_compose;
    if (document && is_stack_file(document)) {
        diag_error(model->diag, start, "this is a coppice file already");
        return NULL;
    }
    if (value_find(document, "services") || value_find(document, "include"))
        return &compose;

    if (!may_be_yaml) {
        diag_add_source(model->diag, model->file, text, contents->length);
        start = procfile_first_stray(model->file, contents);
    }
    if (document || !may_be_yaml)
        diag_error(
            model->diag, start,
            "this file is of no known format: expected 'services:' (Compose), 'processes:' "
            "(process-compose), [program:NAME] (supervisord), or only 'name: command' lines (a Procfile)");
    return NULL;
}

/* Loads the result where it is meant to be saved, with no variable set. Errors are reported at their place in
 * the source file. */
static void verify(struct model *model, const struct text *yaml, const struct position *origins)
{
    const char *path = model_join(model, model->folder, "imported coppice.yaml");
    struct inputs *inputs = inputs_new((const char *const[]){path, NULL}, NULL);
    inputs_supply(inputs, path, yaml);
    if (model->request->contents)
        inputs_seal(inputs);
    AUTO(diag_release) struct diag diag = {0};
    AUTO(stack_release) struct stack stack = {0};
    stack_load(inputs, &stack, &diag);
    EACH (finding, diag.findings) {
        struct position at = finding.at;
        if (!at.file || strcmp(at.file, path) == 0)
            at = at.line && at.line <= arrlenu(origins) ? origins[at.line - 1]
                                                        : (struct position){.file = model->file};
        if (finding.severity == SEVERITY_ERROR)
            diag_error(model->diag, at, "%s", finding.message);
    }
    if (!stack.plan && !model->diag->errors)
        diag_error(model->diag, (struct position){.file = model->file},
                   "the result would not pass 'coppice check'");
    inputs_free(inputs);
}

static bool convert(struct model *model, struct text *yaml)
{
    const struct format *format = recognise(model);
    if (!format)
        return false;
    format->read(model);
    if (!model->services.count && !model->diag->errors)
        diag_error(model->diag, (struct position){model->file, 1, 1},
                   "read as %s, this file has nothing to run", format->name);
    if (!model->diag->errors)
        model_link(model);
    const struct item *root = model->diag->errors ? NULL : model_lay_out(model, format->name);
    if (model->diag->errors)
        return false;

    AUTO_ARRAY struct position *origins = NULL;
    yaml_write(root, yaml, &origins);
    verify(model, yaml, origins);
    return !model->diag->errors;
}

int import_stack(const struct import_request *request, struct text *out, struct diag *diag)
{
    AUTO(model_release) struct model model;
    AUTO_TEXT struct text yaml = {0};
    model_open(&model, request, diag);
    bool succeeded = convert(&model, &yaml);
    diag_sort(diag, 0);
    if (!succeeded)
        return -EINVAL;
    for (size_t i = 0; i < model.differences.count; i++)
        diag_warning(diag, (struct position){.file = model.file}, "%s", model.differences.items[i]);
    text_add(out, yaml.bytes, yaml.length);
    return 0;
}
