#include "control/address.h"

#include <dirent.h>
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

/* Cuts `folder` short. It may be NULL. */
static char *find_file_from(char *folder)
{
    for (char *end = folder ? strchr(folder, '\0') : NULL; end; end = strrchr(folder, '/')) {
        *end = '\0';
        static const char *const names[] = {"coppice.yaml", "coppice.yml"};
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            AUTO_FREE char *path = xasprintf("%s/%s", folder, names[i]);
            if (access(path, F_OK) == 0)
                return xstrdup(path);
        }
    }
    return NULL;
}

static char *find_unresolved_file(void)
{
    AUTO_FREE char *folder = current_folder_path();
    return find_file_from(folder);
}

char *address_find_file_above(const char *file)
{
    AUTO_FREE char *folder = xstrdup(file);
    *strrchr(folder, '/') = '\0';
    char *parent_end = strrchr(folder, '/');
    if (!parent_end)
        return NULL;
    *parent_end = '\0';
    return find_file_from(folder);
}

char *address_find_file(void)
{
    AUTO_FREE char *found = find_unresolved_file();
    return found ? path_absolute(found) : NULL;
}

/* Only a ".." resolves the links before it, as it does for the kernel. */
static void add_segments(struct text *out, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length > 1 || (length == 1 && *path != '.'))
            text_printf(out, "/%.*s", (int)length, path);
        if (length == 2 && strncmp(path, "..", length) == 0) {
            AUTO_FREE char *real = path_absolute(out->bytes);
            text_resize(out, 0);
            text_add_string(out, real[1] ? real : "");
        }
    }
}

char *address_unresolved_path(const char *file)
{
    AUTO_FREE char *found = *file == '/' ? find_unresolved_file() : NULL;
    AUTO_FREE char *real = found ? path_absolute(found) : NULL, *here = current_folder_path();
    AUTO_TEXT struct text path = {0};
    add_segments(&path, *file != '/' && here ? here : "");
    add_segments(&path, real && strcmp(real, file) == 0 ? found : file);
    return xstrdup(path.length ? path.bytes : "/");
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

/* No stack's name contains a "+", so these never collide with one. `file` is absolute. */
static char *path_for_file(const char *parent, const char *file)
{
    AUTO_FREE char *folder = xasprintf("%.*s", (int)(strrchr(file, '/') - file), file);
    return xasprintf("%s/%.40s+%016" PRIx64, parent, basename(folder), hash_string(HASH_START, file));
}

static char *aliases_folder(void)
{
    AUTO_FREE char *home = address_home();
    return xasprintf("%s/" ALIASES_FOLDER, home);
}

static char *read_alias(const char *file)
{
    AUTO_FREE char *folder = aliases_folder(), *alias = path_for_file(folder, file);
    return link_read(AT_FDCWD, alias);
}

/* By a supervisor, or by the services that a killed one has left. */
static bool is_in_use(const char *state_folder)
{
    AUTO_FREE char *socket = state_folder ? xasprintf("%s/" CONTROL_SOCKET, state_folder) : NULL;
    AUTO_FREE char *journal = state_folder ? xasprintf("%s/" JOURNAL_FILE, state_folder) : NULL;
    return state_folder && (access(socket, F_OK) == 0 || access(journal, F_OK) == 0);
}

/* With none in use, the unresolved path keeps its folder, and so its logs, from release to release. */
static char *state_folder_of_file(const char *home, const char *file)
{
    AUTO_FREE char *real = path_absolute(file), *unresolved = address_unresolved_path(file);
    AUTO_FREE char *by_unresolved = strcmp(real, unresolved) != 0 ? read_alias(unresolved) : NULL;
    AUTO_FREE char *by_real = read_alias(real), *own = path_for_file(home, real);
    const char *candidates[] = {by_unresolved, own, by_real};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (is_in_use(candidates[i]))
            return xstrdup(candidates[i]);
    return xstrdup(by_unresolved ? by_unresolved : own);
}

char *address_state_folder(const char *name, const char *file)
{
    const char *chosen = getenv("COPPICE_STATE_DIR");
    if (chosen && *chosen)
        return path_absolute(chosen);
    AUTO_FREE char *home = address_home();
    if (name)
        return xasprintf("%s/%s", home, name);
    return file ? state_folder_of_file(home, file) : NULL;
}

int address_add_alias(const char *state_folder, const char *file)
{
    AUTO_FREE char *chosen = address_state_folder(NULL, NULL), *home = address_home();
    AUTO_FREE char *own = path_for_file(home, file), *folder = aliases_folder();
    AUTO_FREE char *alias = path_for_file(folder, file), *target = link_read(AT_FDCWD, alias);
    if (chosen || strcmp(own, state_folder) == 0 || (target && strcmp(target, state_folder) == 0))
        return 0;
    folder_make(folder, 0700);
    unlink(alias);
    return symlink(state_folder, alias) < 0 ? -errno : 0;
}

void address_drop_aliases(const char *state_folder)
{
    AUTO_FREE char *folder = aliases_folder();
    DIR *aliases = opendir(folder);
    if (!aliases)
        return;
    for (const struct dirent *entry; (entry = readdir(aliases));) {
        AUTO_FREE char *target = link_read(dirfd(aliases), entry->d_name);
        if (target && strcmp(target, state_folder) == 0)
            unlinkat(dirfd(aliases), entry->d_name, 0);
    }
    closedir(aliases);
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
