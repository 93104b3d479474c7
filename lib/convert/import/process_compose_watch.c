#include <string.h>

#include "convert/import/process_compose.h"
#include "convert/import/template_string.h"

/* What process-compose leaves out unless told otherwise, less what coppice always does. */
static const char *const usual_excludes[] = {
    ".svn",    ".idea",   ".vscode", "node_modules", "vendor",        "target",   "dist",  "build",
    "bin",     ".venv",   "venv",    ".mypy_cache",  ".pytest_cache", ".next",    ".nuxt", ".terraform",
    ".gradle", ".direnv", "result",  "*.log",        "*.log.gz",      ".DS_Store"};

/* A pattern without a slash matches a name at any depth. Returns how many there were. */
static size_t add_patterns(struct fields *entry, const char *key, const char *folder, struct strings *out)
{
    struct model *model = entry->model;
    struct values patterns = field_items(entry, key);
    for (size_t i = 0; i < patterns.count; i++) {
        const char *pattern = value_scalar(model, key, patterns.items[i]).template_string;
        if (pattern)
            MODEL_ADD(
                model, *out,
                model_join(model, folder,
                           strchr(pattern, '/') ? pattern : arena_printf(&model->arena, "**/%s", pattern)));
    }
    return patterns.count;
}

static bool passes_through(struct model *model, struct strings paths, const char *name)
{
    for (size_t i = 0; i < paths.count; i++)
        if (strstr(arena_printf(&model->arena, "/%s/", paths.items[i]),
                   arena_printf(&model->arena, "/%s/", name)))
            return true;
    return false;
}

void process_read_watch(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    AUTO_FIELDS struct fields watch = fields_of(process->fields, "watch");
    struct values paths = field_items(&watch, "paths");
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FIELDS struct fields entry = {.model = model};
        fields_add(&entry, "paths", paths.items[i]);
        const char *path = field_scalar(&entry, "path").template_string;
        if (path) {
            path = model_join(model, service->dir ? service->dir : ".",
                              template_string_with_default(model, path, "."));
            if (!add_patterns(&entry, "include", path, &service->watch))
                MODEL_ADD(model, service->watch, path);
            add_patterns(&entry, "exclude", path, &service->watch_ignore);
        }
        fields_warn_unused(&entry, NULL);
    }
    bool excludes = !scalar_flag(model, field_scalar(&watch, "disable_default_excludes"), false);
    for (size_t i = 0; excludes && service->watch.count && i < COUNT_OF(usual_excludes); i++)
        if (!passes_through(model, service->watch, usual_excludes[i]))
            MODEL_ADD(model, service->watch_ignore, usual_excludes[i]);
    field(&watch, "cascade"); /* it is in the edges */
    fields_warn_unused(&watch, NULL);
}
