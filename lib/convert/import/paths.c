#include "convert/import/paths.h"

#include <string.h>

#include "base/file.h"
#include "convert/import/template_string.h"

const char *paths_rebase(struct model *model, const char *file, const char *path)
{
    if (strcmp(file, model->file) == 0)
        return path;
    AUTO_FREE char *base = path_absolute(model->folder),
                   *folder = path_absolute(model_context_of(model, file).folder);
    size_t length = strlen(base);
    if (strcmp(folder, base) == 0)
        return path;
    bool is_below = strncmp(folder, base, length) == 0 && folder[length] == '/';
    return model_join(model, template_string_literal(model, is_below ? folder + length + 1 : folder), path);
}
