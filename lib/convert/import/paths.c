#include "convert/import/paths.h"

#include <string.h>

#include "base/file.h"
#include "convert/import/template_string.h"

const char *paths_rebase(struct model *model, const char *file, const char *path)
{
    if (strcmp(file, model->file) == 0)
        return path;
    AUTO_FREE char *base = path_absolute(model->folder),
                   *folder = path_absolute(model_folder_of(model, file));
    size_t length = strlen(base);
    if (strcmp(folder, base) == 0)
        return path;
    bool is_below = strncmp(folder, base, length) == 0 && folder[length] == '/';
    return model_join(model, template_string_literal(model, is_below ? folder + length + 1 : folder), path);
}

void paths_add_env_file(struct model *model, struct strings *files, const char *path, struct position at)
{
    path = path ? template_string_freeze(model, path, "env_file", at) : NULL;
    if (!path)
        return;
    struct text contents;
    int error = model_read(model, model_join(model, model->folder, path), &contents);
    if (error)
        diag_warning(model->diag, at, "'%s' is left out, since it cannot be read: %s", path,
                     strerror(-error));
    else
        MODEL_ADD(model, *files, path);
    model_warn_of_references(model, model_join(model, model->folder, path));
}
