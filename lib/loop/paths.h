/* Paths and folders that POSIX has no call for. The caller frees each string. */
#pragma once

/* A descriptor for openat and the like, which needs no permission to read the folder. -1 and errno on
 * failure. */
int folder_open(const char *path);
/* A short path to `name` in an open folder, valid while `folder_fd` stays open. */
char *path_through_descriptor(int folder_fd, const char *name);

/* As the shell shows it, with symbolic links unresolved. NULL if it has been removed. */
char *current_folder_path(void);
/* The real path of this program. */
char *executable_path(void);
