/* Paths and folders that POSIX has no call for. The caller frees each string. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A descriptor for openat and the like, which needs no permission to read the folder. -1 and errno on
 * failure. */
int folder_open(const char *path);
/* A short path to `name` in an open folder, valid while `folder_fd` stays open. */
char *path_through_descriptor(int folder_fd, const char *name);

/* A path that opens what a process has open as `fd`, even if that has been deleted. */
char *path_of_descriptor(pid_t pid, int fd);
/* Whether the path now means the file that is open as `fd`. */
bool path_leads_to(const char *path, int fd);
/* Processes with the same number mean the same file by a path. `pid` 0 is the caller. */
uint64_t path_namespace(pid_t pid);

/* As the shell shows it, with symbolic links unresolved. NULL if it has been removed. */
char *current_folder_path(void);
/* The real path of this program. */
char *executable_path(void);
