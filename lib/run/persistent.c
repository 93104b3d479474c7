#include "run/persistent.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT = 1, MAX_SIZE = 64 << 20 };

struct persistent {
    char *path;
    json_t *sections;
    bool is_changed;
};

struct persistent *persistent_read(const char *state_folder, struct text *problem)
{
    AUTO_FREE char *path = xasprintf("%s/" PERSISTENT_FILE, state_folder);
    AUTO_TEXT struct text contents = {0};
    int error = file_read(AT_FDCWD, path, MAX_SIZE, &contents);
    if (error && error != -ENOENT) {
        text_printf(problem, "cannot read %s: %s", path, strerror(-error));
        return NULL;
    }
    AUTO_JSON json_t *file = json_loadb(text_string(&contents), contents.length, 0, NULL);
    long long format = json_get_integer(file, "format");
    if (format > FORMAT) {
        text_printf(problem, "%s has format %lld, from a later coppice; this one reads format %d", path,
                    format, FORMAT);
        return NULL;
    }
    json_t *sections = json_object_get(file, "sections");
    bool is_whole = format == FORMAT && json_is_object(sections);
    if (!is_whole && !error)
        text_printf(problem, "%s is damaged, so what it kept from earlier runs is forgotten", path);

    struct persistent *persistent = xcalloc(1, sizeof *persistent);
    *persistent = (struct persistent){.path = xstrdup(path),
                                      .sections = is_whole ? json_incref(sections) : json_object(),
                                      .is_changed = !is_whole && !error};
    return persistent;
}

void persistent_release(struct persistent **persistent)
{
    if (!*persistent)
        return;
    free((*persistent)->path);
    json_decref((*persistent)->sections);
    free(*persistent);
    *persistent = NULL;
}

const json_t *persistent_section(const struct persistent *persistent, const char *section)
{
    const json_t *values = json_object_get(persistent->sections, section);
    return json_is_object(values) ? values : NULL;
}

const json_t *persistent_get(const struct persistent *persistent, const char *section, const char *key)
{
    return json_object_get(persistent_section(persistent, section), key);
}

void persistent_set(struct persistent *persistent, const char *section, const char *key, json_t *value)
{
    AUTO_JSON json_t *owned = value;
    const json_t *old = persistent_get(persistent, section, key);
    if (old == value || json_equal(old, value))
        return;
    persistent->is_changed = true;
    if (!persistent_section(persistent, section))
        json_object_set_new(persistent->sections, section, json_object());
    json_t *values = json_object_get(persistent->sections, section);
    if (value)
        json_object_set(values, key, owned);
    else
        json_object_del(values, key);
    if (!json_object_size(values))
        json_object_del(persistent->sections, section);
}

void persistent_mark_changed(struct persistent *persistent)
{
    persistent->is_changed = true;
}

static int write_file(const struct persistent *persistent)
{
    if (!json_object_size(persistent->sections))
        return unlink(persistent->path) == 0 || errno == ENOENT ? 0 : -errno;
    AUTO_JSON json_t *file = json_pack("{si sO}", "format", FORMAT, "sections", persistent->sections);
    AUTO_TEXT struct text contents = {0};
    json_add_line(&contents, file);
    return file_replace(AT_FDCWD, persistent->path, &contents, 0600);
}

int persistent_save(struct persistent *persistent)
{
    int error = persistent->is_changed ? write_file(persistent) : 0;
    persistent->is_changed = error != 0;
    return error;
}
