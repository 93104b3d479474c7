#include "run/watch_filter.h"

#include "base/containers.h"
#include "base/file.h"

#include <fnmatch.h>
#include <string.h>

static struct split_glob split(const char *path, struct arena *arena)
{
    if (*path != '/')
        return (struct split_glob){.pattern = arena_printf(arena, "**/%s", path)};
    size_t length = glob_literal_length(path);
    return (struct split_glob){.written = arena_strndup(arena, path, length),
                               .pattern = arena_strdup(arena, path + length + (path[length] == '/'))};
}

void watch_filter_init(struct watch_filter *filter, const char *path, struct strings ignore)
{
    filter->wanted = split(path, &filter->arena);
    for (size_t index = 0; index < ignore.count; index++)
        arrput(filter->ignored, split(ignore.items[index], &filter->arena));
}

void watch_filter_release(struct watch_filter *filter)
{
    free(filter->wanted.real);
    EACH (glob, filter->ignored)
        free(glob.real);
    arrfree(filter->ignored);
    arena_release(&filter->arena);
}

static void resolve(struct split_glob *glob)
{
    if (!glob->written)
        return;
    free(glob->real);
    glob->real = path_absolute(*glob->written ? glob->written : "/");
    if (strcmp(glob->real, "/") == 0)
        *glob->real = '\0';
}

void watch_filter_resolve(struct watch_filter *filter)
{
    resolve(&filter->wanted);
    for (ptrdiff_t index = 0; index < arrlen(filter->ignored); index++)
        resolve(&filter->ignored[index]);
}

static bool is_noise(const char *name)
{
    static const char *const patterns[] = {
        ".git",        ".hg",           "__pycache__",     "*~", ".*.sw?", ".#*", "#*#", "4913",
        ".*.kate-swp", "*___jb_???___", ".goutputstream-*"};
    for (size_t index = 0; index < COUNT_OF(patterns); index++) {
        if (fnmatch(patterns[index], name, 0) == 0)
            return true;
    }
    return false;
}

static enum glob_match match_below(const char *folder, const char *pattern, const char *path)
{
    const char *rest = path_below(folder, path);
    return rest ? glob_match(pattern, rest) : GLOB_NONE;
}

enum glob_match watch_filter_match(const struct watch_filter *filter, const char *path)
{
    const struct split_glob *wanted = &filter->wanted;
    if (strcmp(path, wanted->real) != 0 && is_noise(strrchr(path, '/') + 1))
        return GLOB_NONE;
    EACH (glob, filter->ignored) {
        if (match_below(glob.real ? glob.real : wanted->real, glob.pattern, path) == GLOB_WHOLE)
            return GLOB_NONE;
    }
    return match_below(wanted->real, wanted->pattern, path);
}
