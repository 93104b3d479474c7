/* Whole files and folders. Each function returns 0 or a negative errno. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* Appends the file to `out`; -EFBIG if it has more than `limit` bytes. */
int file_read(int folder_fd, const char *path, size_t limit, struct text *out);
int file_write_all(int fd, const void *bytes, size_t length);
/* Whenever the writer is killed, the path holds the old contents or the new. */
int file_replace(int folder_fd, const char *path, const struct text *contents, mode_t mode);
/* As mkdir -p. */
int folder_make(const char *path, mode_t mode);

/* The real path, as far as it exists. The caller frees it. */
char *path_absolute(const char *path);
/* What follows `folder` and a slash in `path`; "" if the two are equal, and NULL if it is elsewhere. */
const char *path_below(const char *folder, const char *path);
/* The target of a symbolic link, to be freed; or NULL. */
char *link_read(int folder_fd, const char *path);
