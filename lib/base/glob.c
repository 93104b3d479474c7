#include "base/glob.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

size_t glob_literal_length(const char *path)
{
    size_t length = 0;
    while (path[length]) {
        const char *name = path + length + 1;
        size_t name_length = strcspn(name, "/");
        if (strcspn(name, "*?[{") < name_length) {
            AUTO_FREE char *start = xasprintf("%.*s", (int)(length + 1 + name_length), path);
            struct stat about;
            if (lstat(start, &about) < 0)
                break;
        }
        length += 1 + name_length;
    }
    return length;
}

/* fnmatch has no braces, so each choice is tried in turn. */
static bool matches_name(const char *pattern, const char *name)
{
    const char *open = strchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;
    if (!close)
        return fnmatch(pattern, name, 0) == 0;
    for (const char *choice = open + 1; choice <= close; choice += strcspn(choice, ",}") + 1) {
        AUTO_FREE char *chosen = xasprintf("%.*s%.*s%s", (int)(open - pattern), pattern,
                                           (int)strcspn(choice, ",}"), choice, close + 1);
        if (matches_name(chosen, name))
            return true;
    }
    return false;
}

static bool matches_first_name(const char *pattern, const char *path)
{
    AUTO_FREE char *wanted = xasprintf("%.*s", (int)strcspn(pattern, "/"), pattern);
    AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(path, "/"), path);
    return strcmp(wanted, name) == 0 || matches_name(wanted, name);
}

static const char *after_first_name(const char *path)
{
    path += strcspn(path, "/");
    return path + (*path == '/');
}

enum glob_match glob_match(const char *pattern, const char *path)
{
    /* Only the last `**` ever needs to take one more name. */
    const char *after_stars = NULL, *taken_to = NULL;
    while (*pattern) {
        if (strncmp(pattern, "**", 2) == 0 && (!pattern[2] || pattern[2] == '/')) {
            pattern = after_stars = after_first_name(pattern);
            taken_to = path;
        } else if (!*path) {
            return GLOB_DEEPER;
        } else if (matches_first_name(pattern, path)) {
            pattern = after_first_name(pattern);
            path = after_first_name(path);
        } else if (after_stars) {
            pattern = after_stars;
            path = taken_to = after_first_name(taken_to);
        } else {
            return GLOB_NONE;
        }
    }
    return GLOB_WHOLE;
}
