/* Which files a command means. Each list is a growing array. */
#pragma once

#include "base/arena.h"
#include "command.h"

struct stack_files {
    const char **paths; /* they overlay in order; NULL if there is no file */
    /* If the file that was found is a part of another stack: that one's first file, and its state folder.
     * `paths` are then its files, unless it is down and the part is valid by itself. */
    const char *includer_file, *includer_folder;
    struct arena arena;
};

#define AUTO_STACK_FILES AUTO(stack_files_release)

/* Those of -f; or else of COPPICE_FILE, from the environment or from the .env beside the file that is found;
 * or else that file. */
struct stack_files stack_files_choose(const struct cli_args *cli);
void stack_files_release(struct stack_files *files);

/* The real paths of the overlays that the running stack of these files has, and `paths` lacks. */
const char **stack_files_missing_overlays(const char *const *paths, struct arena *arena);
