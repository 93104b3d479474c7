#include "convert/import/paths.h"

#include <string.h>

#include "base/file.h"
#include "convert/import/phrase.h"

const char *draft_path(struct draft *draft, const char *file, const char *path)
{
    if (strcmp(file, draft->file) == 0)
        return path;
    AUTO_FREE char *base = path_absolute(draft->folder),
                   *folder = path_absolute(draft_folder_of(draft, file));
    size_t length = strlen(base);
    if (strcmp(folder, base) == 0)
        return path;
    bool is_below = strncmp(folder, base, length) == 0 && folder[length] == '/';
    return draft_join(draft, phrase_literal(draft, is_below ? folder + length + 1 : folder), path);
}

void draft_add_env_file(struct draft *draft, struct strings *files, const char *path, struct position at)
{
    path = path ? phrase_fix(draft, path, "env_file", at) : NULL;
    if (!path)
        return;
    struct text contents;
    int error = draft_read(draft, draft_join(draft, draft->folder, path), &contents);
    if (error)
        diag_warning(draft->diag, at, "'%s' is left out, since it cannot be read: %s", path,
                     strerror(-error));
    else
        DRAFT_ADD(draft, *files, path);
    draft_warn_of_references(draft, draft_join(draft, draft->folder, path));
}
