#include "spec/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"

#define MAGIC "coppice-record "
enum { VERSION = 2 };

struct recorded_file {
    char *key; /* the path */
    int error;
    struct text contents;
};

struct inputs {
    const char **files, **environment, **profiles; /* growing arrays that end with NULL */
    const char *folder, *real_path;
    const char *true_path; /* where the first file is, if it stands in for `real_path`; or NULL */
    struct recorded_file *recorded_files; /* a string map */
    struct recorded_port {
        const char *key; /* its owner */
        int value;
    } * ports; /* a string map */
    struct port_source port_source;
    struct included_file {
        const char *key, *real_path;
    } * included_files; /* a string map */
    bool is_restored, refuses_pipes;
    struct arena arena;
};

struct inputs *inputs_new(const char *const *files, const char *const *environment)
{
    struct inputs *inputs = xcalloc(1, sizeof *inputs);
    for (const char *const *file = files; *file; file++)
        arrput(inputs->files, arena_strdup(&inputs->arena, *file));
    for (; environment && *environment; environment++)
        arrput(inputs->environment, arena_strdup(&inputs->arena, *environment));
    arrput(inputs->files, NULL);
    arrput(inputs->environment, NULL);
    arrput(inputs->profiles, NULL);

    AUTO_FREE char *folder = path_absolute("."), *real_path = path_absolute(files[0]);
    inputs->folder = arena_strdup(&inputs->arena, folder);
    inputs->real_path = arena_strdup(&inputs->arena, real_path);
    return inputs;
}

void inputs_free(struct inputs *inputs)
{
    if (!inputs)
        return;
    for (ptrdiff_t i = 0; i < shlen(inputs->recorded_files); i++)
        text_release(&inputs->recorded_files[i].contents);
    shfree(inputs->recorded_files);
    shfree(inputs->ports);
    shfree(inputs->included_files);
    arrfree(inputs->profiles);
    arrfree(inputs->files);
    arrfree(inputs->environment);
    arena_release(&inputs->arena);
    free(inputs);
}

const char *const *inputs_copy_files(const struct inputs *inputs, struct arena *arena)
{
    const char **files = ARENA_NEW(arena, const char *, arrlen(inputs->files));
    for (size_t i = 0; inputs->files[i]; i++)
        files[i] = arena_strdup(arena, inputs->files[i]);
    return files;
}

const char *const *inputs_environment(const struct inputs *inputs)
{
    return inputs->environment;
}

void inputs_add_profile(struct inputs *inputs, const char *profile)
{
    EACH (known, inputs->profiles)
        if (known && strcmp(known, profile) == 0)
            return;
    arrlast(inputs->profiles) = arena_strdup(&inputs->arena, profile);
    arrput(inputs->profiles, NULL);
}

const char *const *inputs_profiles(const struct inputs *inputs)
{
    return inputs->profiles;
}

const char *inputs_resolve(struct inputs *inputs, const char *path)
{
    if (shgeti(inputs->included_files, path) < 0) {
        AUTO_FREE char *real_path = inputs->is_restored ? xstrdup(path) : path_absolute(path);
        shputs(inputs->included_files, ((struct included_file){arena_strdup(&inputs->arena, path),
                                                               arena_strdup(&inputs->arena, real_path)}));
    }
    return shgetp(inputs->included_files, path)->real_path;
}

bool inputs_has_included(const struct inputs *inputs, const char *real_path)
{
    for (ptrdiff_t i = 0; i < shlen(inputs->included_files); i++)
        if (strcmp(inputs->included_files[i].real_path, real_path) == 0)
            return true;
    return false;
}

const char *inputs_real_path(const struct inputs *inputs)
{
    return inputs->real_path;
}

static struct recorded_file *record_file(struct inputs *inputs, const char *path)
{
    if (shgeti(inputs->recorded_files, path) < 0)
        shputs(inputs->recorded_files,
               ((struct recorded_file){arena_strdup(&inputs->arena, path), -ENOENT, {0}}));
    return shgetp(inputs->recorded_files, path);
}

void inputs_supply(struct inputs *inputs, const char *path, const struct text *contents)
{
    struct recorded_file *recorded_file = record_file(inputs, path);
    recorded_file->error = 0;
    text_release(&recorded_file->contents);
    text_add(&recorded_file->contents, text_string(contents), contents->length);
}

void inputs_seal(struct inputs *inputs)
{
    inputs->is_restored = true;
}

void inputs_refuse_pipes(struct inputs *inputs)
{
    inputs->refuses_pipes = true;
}

void inputs_set_port_source(struct inputs *inputs, struct port_source source)
{
    inputs->port_source = source;
}

struct port_source inputs_port_source(const struct inputs *inputs)
{
    return inputs->port_source;
}

int inputs_recorded_port(struct inputs *inputs, const char *owner)
{
    return shget(inputs->ports, owner);
}

void inputs_record_port(struct inputs *inputs, const char *owner, int port)
{
    shputs(inputs->ports, ((struct recorded_port){arena_strdup(&inputs->arena, owner), port}));
}

const char *inputs_strerror(int error)
{
    return error == -ESPIPE ? "it is a pipe, which a running supervisor cannot wait for" : strerror(-error);
}

static char *absolute_path(const struct inputs *inputs, const char *path)
{
    return *path == '/' ? xstrdup(path) : xasprintf("%s/%s", inputs->folder, path);
}

const char **inputs_real_files(const struct inputs *inputs, struct arena *arena)
{
    const char **paths = NULL;
    for (const char **file = inputs->files; *file; file++) {
        AUTO_FREE char *absolute = absolute_path(inputs, *file), *real_path = path_absolute(absolute);
        arrput(paths, arena_strdup(arena, real_path));
    }
    return paths;
}

void inputs_set_folder(struct inputs *inputs, const char *folder)
{
    inputs->folder = arena_strdup(&inputs->arena, folder);
    if (shlen(inputs->recorded_files)) /* the first file has been read, wherever it is now */
        return;
    AUTO_FREE char *path = absolute_path(inputs, inputs->files[0]), *real_path = path_absolute(path);
    inputs->real_path = arena_strdup(&inputs->arena, real_path);
}

void inputs_stand_in(struct inputs *inputs, const char *path)
{
    AUTO_FREE char *real_path = path_absolute(path);
    inputs->true_path = inputs->real_path;
    inputs->real_path = arena_strdup(&inputs->arena, real_path);
}

/* The path that is to `true_path` as this absolute one is to `real_path`. */
static char *counterpart(const struct inputs *inputs, const char *path)
{
    size_t shared = 0;
    for (size_t i = 0; path[i] && path[i] == inputs->real_path[i]; i++)
        shared = path[i] == '/' ? i + 1 : shared;
    struct text result = {0};
    text_add(&result, inputs->true_path, (size_t)(basename(inputs->true_path) - inputs->true_path));
    for (const char *rest = inputs->real_path + shared; (rest = strchr(rest, '/')); rest++)
        text_add_string(&result, "../");
    text_add_string(&result, path + shared);
    return text_take(&result);
}

static char *path_to_read(const struct inputs *inputs, const char *path)
{
    bool may_move = inputs->true_path && *path == '/' && strcmp(path, inputs->files[0]) != 0;
    AUTO_FREE char *other = may_move ? counterpart(inputs, path) : NULL;
    return absolute_path(inputs, other && access(other, F_OK) == 0 ? other : path);
}

int inputs_read(struct inputs *inputs, const char *path, size_t limit, struct text *out)
{
    bool is_known = inputs->is_restored || shgeti(inputs->recorded_files, path) >= 0;
    struct recorded_file *recorded_file = record_file(inputs, path);
    if (!is_known) {
        AUTO_FREE char *absolute = path_to_read(inputs, path);
        struct stat about;
        bool is_refused = inputs->refuses_pipes && stat(absolute, &about) == 0 && S_ISFIFO(about.st_mode);
        recorded_file->error =
            is_refused ? -ESPIPE : file_read(AT_FDCWD, absolute, limit, &recorded_file->contents);
    }
    if (recorded_file->error)
        text_release(&recorded_file->contents);
    *out = recorded_file->contents;
    return out->length > limit ? -EFBIG : recorded_file->error;
}

const char **inputs_changed_files(const struct inputs *inputs, struct arena *arena)
{
    const char **changed = NULL;
    for (const struct recorded_file *then = inputs->recorded_files;
         then < inputs->recorded_files + shlen(inputs->recorded_files); then++) {
        AUTO_FREE char *path = absolute_path(inputs, then->key);
        AUTO_TEXT struct text now = {0};
        struct stat about;
        /* A pipe or a descriptor of `up` cannot be read again. */
        if (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 || strcmp(path, "/dev/stdin") == 0 ||
            (stat(path, &about) == 0 && !S_ISREG(about.st_mode)))
            continue;
        int error = file_read(AT_FDCWD, path, then->contents.length, &now);
        bool is_same = then->error
                           ? error && error != -EFBIG
                           : !error && now.length == then->contents.length &&
                                 memcmp(text_string(&now), text_string(&then->contents), now.length) == 0;
        /* A link to a release may lead to another folder by now. */
        AUTO_FREE char *real_path = strcmp(then->key, inputs->files[0]) == 0 ? path_absolute(path) : NULL;
        if (!is_same || (real_path && strcmp(real_path, inputs->real_path) != 0))
            arrput(changed, arena_strdup(arena, then->key));
    }
    return changed;
}

static void save_field(struct text *out, const char *tag, const char *bytes, size_t length)
{
    text_printf(out, "%s %zu\n", tag, length);
    text_add(out, bytes, length);
    text_add_string(out, "\n");
}

static void save_string(struct text *out, const char *tag, const char *string)
{
    save_field(out, tag, string, strlen(string));
}

void inputs_save(const struct inputs *inputs, struct text *out)
{
    /* The lowest version that has its fields, so that an older coppice reads all that it can. */
    text_printf(out, MAGIC "%d\n",
                *inputs->profiles || shlen(inputs->included_files) || shlen(inputs->ports) ? 2 : 1);
    save_string(out, "folder", inputs->folder);
    save_string(out, "real", inputs->real_path);
    for (const char **file = inputs->files; *file; file++)
        save_string(out, "file", *file);
    for (const char **variable = inputs->environment; *variable; variable++)
        save_string(out, "env", *variable);
    for (const char **profile = inputs->profiles; *profile; profile++)
        save_string(out, "profile", *profile);
    for (ptrdiff_t i = 0; i < shlen(inputs->included_files); i++) {
        save_string(out, "include", inputs->included_files[i].key);
        save_string(out, "target", inputs->included_files[i].real_path);
    }
    for (ptrdiff_t i = 0; i < shlen(inputs->recorded_files); i++) {
        const struct recorded_file *recorded_file = &inputs->recorded_files[i];
        save_string(out, recorded_file->error ? "missing" : "path", recorded_file->key);
        if (!recorded_file->error)
            save_field(out, "contents", recorded_file->contents.bytes, recorded_file->contents.length);
    }
    for (ptrdiff_t i = 0; i < shlen(inputs->ports); i++) {
        AUTO_FREE char *port = xasprintf("%d %s", inputs->ports[i].value, inputs->ports[i].key);
        save_string(out, "port", port);
    }
    save_string(out, "end", "");
}

struct field {
    const char *tag, *bytes; /* the tag ends with a space */
    size_t length;
};

static bool next_field(const char **cursor, const char *end, struct field *field)
{
    const char *digits = *cursor + strspn(*cursor, "abcdefghijklmnopqrstuvwxyz");
    if (*digits++ != ' ' || strspn(digits, "0123456789") == 0)
        return false;
    char *newline;
    uintmax_t length = strtoumax(digits, &newline, 10);
    if (*newline != '\n' || length >= (size_t)(end - newline - 1) || newline[1 + length] != '\n')
        return false;
    *field = (struct field){*cursor, newline + 1, length};
    *cursor = newline + length + 2;
    return true;
}

static bool has_tag(struct field field, const char *tag)
{
    size_t length = strlen(tag);
    return strncmp(field.tag, tag, length) == 0 && field.tag[length] == ' ';
}

static bool restore_port(struct inputs *inputs, const char *text)
{
    char *space;
    long port = strtol(text, &space, 10);
    if (*space != ' ' || port < 1 || port > UINT16_MAX)
        return false;
    inputs_record_port(inputs, space + 1, (int)port);
    return true;
}

static bool restore_fields(struct inputs *inputs, const char *cursor, const char *end)
{
    for (struct field field, contents; next_field(&cursor, end, &field);) {
        const char *string = arena_strndup(&inputs->arena, field.bytes, field.length);
        if (has_tag(field, "end"))
            return cursor == end && inputs->files && inputs->folder && inputs->real_path;
        if (has_tag(field, "folder")) {
            inputs->folder = string;
        } else if (has_tag(field, "real") && *string == '/') {
            inputs->real_path = string;
        } else if (has_tag(field, "file")) {
            arrput(inputs->files, string);
        } else if (has_tag(field, "env")) {
            arrput(inputs->environment, string);
        } else if (has_tag(field, "profile")) {
            arrput(inputs->profiles, string);
        } else if (has_tag(field, "include")) {
            if (!next_field(&cursor, end, &contents) || !has_tag(contents, "target") ||
                *contents.bytes != '/')
                break;
            shputs(inputs->included_files,
                   ((struct included_file){string,
                                           arena_strndup(&inputs->arena, contents.bytes, contents.length)}));
        } else if (has_tag(field, "missing")) {
            record_file(inputs, string);
        } else if (has_tag(field, "path") && next_field(&cursor, end, &contents) &&
                   has_tag(contents, "contents")) {
            struct recorded_file *recorded_file = record_file(inputs, string);
            recorded_file->error = 0;
            text_add(&recorded_file->contents, contents.bytes, contents.length);
        } else if (!has_tag(field, "port") || !restore_port(inputs, string)) {
            break;
        }
    }
    return false;
}

int inputs_restore(const struct text *record, struct inputs **out)
{
    const char *start = text_string(record);
    if (strncmp(start, MAGIC, strlen(MAGIC)) != 0)
        return -EINVAL;
    char *newline;
    long version = strtol(start + strlen(MAGIC), &newline, 10);
    if (*newline != '\n' || version < 1)
        return -EINVAL;
    if (version > VERSION)
        return -ENOTSUP;

    struct inputs *inputs = xcalloc(1, sizeof *inputs);
    inputs->is_restored = true;
    if (!restore_fields(inputs, newline + 1, start + record->length)) {
        inputs_free(inputs);
        return -EINVAL;
    }
    arrput(inputs->files, NULL);
    arrput(inputs->environment, NULL);
    arrput(inputs->profiles, NULL);
    *out = inputs;
    return 0;
}
