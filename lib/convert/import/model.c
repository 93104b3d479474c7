#include "convert/import/model.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "base/utf8.h"
#include "convert/import/lines.h"
#include "spec/dotenv.h"

enum { MAX_WORK = 4 * DOCUMENT_MAX_BYTES };

struct model_source {
    const char *key; /* the path */
    int error;
    struct text contents;
    const char **lines;    /* a growing array of where each starts */
    struct inputs *inputs; /* once it has been read as YAML */
    const struct value *document;
};

struct model_text {
    const char *key, *value;
};

void model_set_dotenv(struct model *model, struct strings variables)
{
    shfree(model->dotenv);
    for (size_t i = 0; i < variables.count; i++) {
        const char *setting = variables.items[i];
        size_t length = strcspn(setting, "=");
        const char *name = arena_strndup(&model->arena, setting, length);
        shput(model->dotenv, name, setting + length + 1);
    }
}

static void read_dotenv(struct model *model)
{
    const char *path = model_join(model, model->folder, ".env");
    struct text contents;
    struct strings variables = {0};
    AUTO(diag_release) struct diag unwanted = {0};
    if (model_read(model, path, &contents) == 0)
        model->no_dotenv = dotenv_parse(path, &contents, &model->arena, &variables, &unwanted) < 0;
    model->has_dotenv = variables.count > 0;
    if (!model->no_dotenv)
        model_set_dotenv(model, variables);
}

void model_open(struct model *model, const struct import_request *request, struct diag *diag)
{
    *model = (struct model){.request = request, .diag = diag, .file = request->files[0]};
    model->folder = model_folder_of(model, model->file);
    read_dotenv(model);
}

void model_release(struct model *model)
{
    for (ptrdiff_t i = 0; i < shlen(model->sources); i++) {
        text_release(&model->sources[i].contents);
        arrfree(model->sources[i].lines);
        inputs_free(model->sources[i].inputs);
    }
    shfree(model->sources);
    EACH (scope, model->inner_scopes)
        shfree(scope->definitions);
    arrfree(model->inner_scopes);
    shfree(model->scope.definitions);
    shfree(model->contexts);
    shfree(model->dotenv);
    shfree(model->warned);
    arrfree(model->variables);
    arena_release(&model->arena);
}

void *model_grow(struct model *model, void *items, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return items;
    void *larger = arena_alloc(&model->arena, (count ? 2 * count : 1) * size);
    return count ? memcpy(larger, items, count * size) : larger;
}

bool model_count_work(struct model *model, size_t bytes)
{
    if (model->work_done > MAX_WORK)
        return false;
    model->work_done += bytes;
    if (model->work_done > MAX_WORK)
        diag_error(model->diag, (struct position){.file = model->file},
                   "this expands to more than a stack file can hold (%s)",
                   size_format(DOCUMENT_MAX_BYTES).text);
    return model->work_done <= MAX_WORK;
}

void model_warn_once(struct model *model, struct position at, const char *message)
{
    if (shgeti(model->warned, message) >= 0)
        return;
    shput(model->warned, message, NULL);
    diag_warning(model->diag, at, "%s", message);
}

struct model_service *model_service_new(struct model *model, const char *name, struct position at)
{
    struct model_service *service = ARENA_NEW(&model->arena, struct model_service, 1);
    *service = (struct model_service){.name = name, .at = at, .shutdown = UNSET, .replicas = 1};
    model_count_work(model, sizeof *service);
    return service;
}

const struct definition *scope_find(struct variable_scope *scope, const char *name)
{
    const struct definition *found = NULL;
    for (; scope; scope = scope->outer) {
        const struct definition *own = shgetp_null(scope->definitions, name);
        found = own && own->value ? own : found;
    }
    return found;
}

struct variable_scope *model_scope_new(struct model *model, struct variable_scope *outer)
{
    struct variable_scope *scope = ARENA_NEW(&model->arena, struct variable_scope, 1);
    scope->outer = outer;
    arrput(model->inner_scopes, scope);
    return scope;
}

struct file_context model_context_of(struct model *model, const char *file)
{
    const struct file_context *known = shgetp_null(model->contexts, file);
    return known ? *known : (struct file_context){file, model_folder_of(model, file), &model->scope};
}

static int read_source(const struct import_request *request, const char *path, struct text *out)
{
    if (!request->contents)
        return file_read(AT_FDCWD, strcmp(path, "-") ? path : "/dev/stdin", DOCUMENT_MAX_BYTES, out);
    if (strcmp(path, request->files[0]) != 0)
        return -ENOENT;
    text_add(out, text_string(request->contents), request->contents->length);
    return 0;
}

int model_read(struct model *model, const char *path, struct text *out)
{
    if (shgeti(model->sources, path) < 0) {
        struct model_source source = {.key = arena_strdup(&model->arena, path)};
        source.error = read_source(model->request, path, &source.contents);
        shputs(model->sources, source);
    }
    const struct model_source *source = shgetp(model->sources, path);
    *out = source->contents;
    return source->error;
}

const struct text *model_require_text(struct model *model, const char *path, struct position named_at)
{
    struct text contents;
    int error = model_read(model, path, &contents);
    if (error == -EFBIG)
        diag_error(model->diag, named_at, "'%s' is larger than %s", path,
                   size_format(DOCUMENT_MAX_BYTES).text);
    else if (error)
        diag_error(model->diag, named_at, "cannot read '%s': %s", path, strerror(-error));
    return error ? NULL : arena_copy(&model->arena, &contents, sizeof contents);
}

const struct value *model_require_yaml(struct model *model, const char *path, struct position named_at)
{
    const struct text *contents = model_require_text(model, path, named_at);
    struct model_source *source = shgetp(model->sources, path);
    if (contents && !source->inputs) {
        source->inputs = inputs_new((const char *const[]){path, NULL}, NULL);
        inputs_supply(source->inputs, path, contents);
        if (document_load_foreign(source->inputs, &model->arena, &source->document, model->diag) < 0)
            source->document = NULL;
    }
    return source->document;
}

static const char **lines_of(struct model *model, const char *file)
{
    struct model_source *source = shgetp_null(model->sources, file);
    if (source && !source->lines) {
        const char *line = lines_open(file, &source->contents).next;
        arrput(source->lines, line);
        while ((line = strpbrk(line, "\r\n"))) {
            line += strncmp(line, "\r\n", 2) == 0 ? 2 : 1;
            arrput(source->lines, line);
        }
    }
    return source ? source->lines : NULL;
}

const char *model_comment_above(struct model *model, struct position at)
{
    const char **lines = lines_of(model, at.file);
    if (at.line < 2 || at.line > arrlenu(lines))
        return NULL;
    size_t end = at.line - 1, first = end, indent = strspn(lines[end], " ");
    if (at.column != indent + 1)
        return NULL;
    while (first > 0 && strspn(lines[first - 1], " ") == indent &&
           (lines[first - 1][indent] == '#' || lines[first - 1][indent] == ';'))
        first--;

    AUTO_TEXT struct text comment = {0};
    for (size_t i = first; i < end; i++) {
        const char *words = lines[i] + indent + 1;
        words += *words == ' ';
        text_add_string(&comment, i > first ? "\n" : "");
        utf8_add_valid(&comment, words, strcspn(words, "\r\n"));
    }
    return comment.length ? arena_strdup(&model->arena, comment.bytes) : NULL;
}

const char *model_dotenv(struct model *model, const char *name)
{
    return shget(model->dotenv, name);
}

const char *model_outside(const struct model *model, const char *name)
{
    size_t length = strlen(name);
    for (const char *const *setting = model->request->environment; setting && *setting; setting++)
        if (strncmp(*setting, name, length) == 0 && (*setting)[length] == '=')
            return *setting + length + 1;
    return NULL;
}

const char *model_value_now(struct model *model, const char *name)
{
    const char *value = model_outside(model, name);
    return value ? value : model_dotenv(model, name);
}

const char *model_folder_of(struct model *model, const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? arena_strndup(&model->arena, file, slash == file ? 1 : (size_t)(slash - file)) : ".";
}

const char *model_join(struct model *model, const char *folder, const char *path)
{
    if (*path == '/' || strcmp(folder, ".") == 0)
        return path;
    path += strncmp(path, "./", 2) == 0 ? 2 : 0;
    return strcmp(path, ".") == 0 ? folder : arena_printf(&model->arena, "%s/%s", folder, path);
}
