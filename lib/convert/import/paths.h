/* The files and folders that an imported file refers to. */
#pragma once

#include "convert/import/draft.h"

/* A path that `file` gives from its own folder, as seen from the first file's. */
const char *draft_path(struct draft *draft, const char *file, const char *path);

/* `path` starts at the first file's folder. A file that cannot be read would fail `check`, and is left out.
 */
void draft_add_env_file(struct draft *draft, struct strings *files, const char *path, struct position at);
