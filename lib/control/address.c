#include "control/address.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "loop/paths.h"

char *address_find_file(void)
{
    AUTO_FREE char *folder = current_folder_path();
    for (char *end = folder ? strchr(folder, '\0') : NULL; end; end = strrchr(folder, '/')) {
        *end = '\0';
        static const char *const names[] = {"coppice.yaml", "coppice.yml"};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            AUTO_FREE char *path = xasprintf("%s/%s", folder, names[i]);
            if (access(path, F_OK) == 0)
                return path_absolute(path);
        }
    }
    return NULL;
}

/* Whether the path exists and can be written to, or can be made. */
static bool is_usable(const char *path)
{
    if (access(path, W_OK) == 0)
        return true;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || slash == path)
        return false;
    AUTO_FREE char *parent = xasprintf("%.*s", (int)(slash - path), path);
    return is_usable(parent);
}

static char *fallback_home(void)
{
    return xasprintf("%s/coppice-%u", access("/tmp", W_OK) == 0 ? "/tmp" : "/dev/shm", geteuid());
}

char *address_home(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && state[0] == '/')
        return xasprintf("%s/coppice", state);
    if (home && home[0] == '/' && access(home, F_OK) == 0) {
        char *folder = xasprintf("%s/.local/state/coppice", home);
        if (is_usable(folder))
            return folder;
        free(folder);
    }
    return fallback_home();
}

char *address_state_folder(const char *name, const char *file)
{
    const char *chosen = getenv("COPPICE_STATE_DIR");
    if (chosen && *chosen)
        return path_absolute(chosen);
    AUTO_FREE char *home = address_home();
    if (name)
        return xasprintf("%s/%s", home, name);
    if (!file)
        return NULL;

    /* No name contains a "+", so the two kinds of folder never collide. */
    AUTO_FREE char *path = path_absolute(file);
    uint64_t hash = hash_string(HASH_START, path);
    *strrchr(path, '/') = '\0';
    return xasprintf("%s/%.40s+%016" PRIx64, home, basename(path), hash);
}

static char *make_private(const char *folder, int stat_flags)
{
    struct stat info;
    int error = folder_make(folder, 0700);
    if (!error && fstatat(AT_FDCWD, folder, &info, stat_flags) < 0)
        error = -errno;
    if (!error && !S_ISDIR(info.st_mode))
        error = -ENOTDIR;
    if (error)
        return xasprintf("cannot make the state folder %s: %s", folder, strerror(-error));

    /* A shared folder such as /tmp is not ours to chmod, and its owner could replace what we put there. */
    if (info.st_uid != geteuid() || (info.st_mode & S_ISVTX))
        return xasprintf(
            "the state folder %s is shared or belongs to another user; set COPPICE_STATE_DIR to a "
            "folder of your own, or to one that does not exist yet",
            folder);
    if ((info.st_mode & 077) && chmod(folder, 0700) < 0)
        return xasprintf("cannot make the state folder %s private: %s", folder, strerror(errno));
    return NULL;
}

char *address_prepare(const char *state_folder)
{
    AUTO_FREE char *fallback = fallback_home();
    size_t length = strlen(fallback);
    bool in_fallback = strncmp(state_folder, fallback, length) == 0 && state_folder[length] == '/';
    char *problem = in_fallback ? make_private(fallback, AT_SYMLINK_NOFOLLOW) : NULL;
    return problem ? problem : make_private(state_folder, 0);
}
