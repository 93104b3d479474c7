/* The files and folders that an imported file refers to. */
#pragma once

#include "convert/import/model.h"

/* A path that `file` gives from its own folder, as seen from the first file's. */
const char *paths_rebase(struct model *model, const char *file, const char *path);
