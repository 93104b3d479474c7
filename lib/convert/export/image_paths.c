#include "convert/export/image_paths.h"

#include <string.h>

#include "base/file.h"
#include "base/utf8.h"
#include "convert/yaml_quoting.h"

const char *path_between(const char *folder, const char *path, struct arena *arena)
{
    AUTO_FREE char *common = xstrdup(folder[1] ? folder : "");
    AUTO_TEXT struct text way = {0};
    for (; *common && !path_below(common, path); *strrchr(common, '/') = '\0')
        text_add_string(&way, "../");
    text_add_string(&way, *common ? path_below(common, path) : path + 1);
    if (way.length && way.bytes[way.length - 1] == '/')
        text_resize(&way, way.length - 1);
    return way.length ? arena_strdup(arena, way.bytes) : ".";
}

const char *path_joined(const char *folder, const char *path, struct arena *arena)
{
    AUTO_FREE char *whole = xasprintf("%s/%s", *path == '/' ? "" : folder, path);
    AUTO_TEXT struct text joined = {0};
    char *rest;
    for (const char *name = strtok_r(whole, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (strcmp(name, "..") == 0 && !joined.length)
            return NULL;
        if (strcmp(name, "..") == 0)
            text_resize(&joined, (size_t)(strrchr(text_string(&joined), '/') - text_string(&joined)));
        else if (strcmp(name, ".") != 0)
            text_printf(&joined, "/%s", name);
    }
    return arena_strdup(arena, text_string(&joined));
}

bool path_is_fixed(const char *path)
{
    return utf8_is_valid(path) && yaml_is_printable(path, "") && !strstr(path, "${");
}
