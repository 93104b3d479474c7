#include "loop/paths.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

int folder_open(const char *path)
{
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

char *path_through_descriptor(int folder_fd, const char *name)
{
    return xasprintf("/proc/self/fd/%d/%s", folder_fd, name);
}

char *current_folder_path(void)
{
    return get_current_dir_name();
}

char *executable_path(void)
{
    return path_absolute("/proc/self/exe");
}
