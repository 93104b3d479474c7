#include "state_folders.h"

#include <dirent.h>
#include <string.h>

#include "base/containers.h"
#include "control/address.h"

static int is_stack_folder(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           strcmp(entry->d_name, PORT_CLAIMS_FOLDER) != 0 && strcmp(entry->d_name, ALIASES_FOLDER) != 0;
}

const char **state_folders_list(struct arena *arena)
{
    AUTO_FREE char *home = address_home();
    AUTO_FREE struct dirent **entries = NULL;
    const char **folders = NULL;
    int count = scandir(home, &entries, is_stack_folder, alphasort);
    for (int index = 0; index < count; index++) {
        arrput(folders, arena_printf(arena, "%s/%s", home, entries[index]->d_name));
        free(entries[index]);
    }
    return folders;
}
