#include "convert/import/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "base/utf8.h"
#include "convert/import/lines.h"
#include "spec/dotenv.h"

enum { MAX_SPENT = 4 * DOCUMENT_MAX_BYTES };

struct draft_source {
    const char *key; /* the path */
    int error;
    struct text contents;
    const char **lines;    /* a growing array of where each starts */
    struct inputs *inputs; /* once it has been read as YAML */
    const struct value *document;
};

struct draft_text {
    const char *key, *value;
};

static void read_dotenv(struct draft *draft)
{
    const char *path = draft_join(draft, draft->folder, ".env");
    struct text contents;
    struct strings settings = {0};
    if (draft_read(draft, path, &contents) == 0)
        dotenv_parse(path, &contents, &draft->arena, &settings, draft->diag);
    draft->has_dotenv = settings.count > 0;
    for (size_t i = 0; i < settings.count; i++) {
        const char *setting = settings.items[i];
        size_t length = strcspn(setting, "=");
        const char *name = arena_strndup(&draft->arena, setting, length);
        shput(draft->dotenv, name, setting + length + 1);
    }
}

void draft_open(struct draft *draft, const struct import_request *request, struct diag *diag)
{
    *draft = (struct draft){.request = request, .diag = diag, .file = request->files[0]};
    draft->folder = draft_folder_of(draft, draft->file);
    read_dotenv(draft);
}

void draft_release(struct draft *draft)
{
    for (ptrdiff_t i = 0; i < shlen(draft->sources); i++) {
        text_release(&draft->sources[i].contents);
        arrfree(draft->sources[i].lines);
        inputs_free(draft->sources[i].inputs);
    }
    shfree(draft->sources);
    shfree(draft->dotenv);
    shfree(draft->said);
    arrfree(draft->variables);
    arena_release(&draft->arena);
}

void *draft_grow(struct draft *draft, void *items, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return items;
    void *larger = arena_alloc(&draft->arena, (count ? 2 * count : 1) * size);
    return count ? memcpy(larger, items, count * size) : larger;
}

bool draft_spend(struct draft *draft, size_t bytes)
{
    if (draft->spent > MAX_SPENT)
        return false;
    draft->spent += bytes;
    if (draft->spent > MAX_SPENT)
        diag_error(draft->diag, (struct position){.file = draft->file},
                   "this expands to more than a stack file can hold (%s)",
                   size_format(DOCUMENT_MAX_BYTES).text);
    return draft->spent <= MAX_SPENT;
}

void draft_warn_once(struct draft *draft, struct position at, const char *message)
{
    if (shgeti(draft->said, message) >= 0)
        return;
    shput(draft->said, message, NULL);
    diag_warning(draft->diag, at, "%s", message);
}

struct draft_service *draft_service_new(struct draft *draft, const char *name, struct position at)
{
    struct draft_service *service = ARENA_NEW(&draft->arena, struct draft_service, 1);
    *service = (struct draft_service){.name = name, .at = at, .shutdown = UNSET, .replicas = 1};
    draft_spend(draft, sizeof *service);
    return service;
}

void draft_warn_of_references(struct draft *draft, const char *dotenv_path)
{
    struct text contents;
    if (draft_read(draft, dotenv_path, &contents) < 0 || shgeti(draft->said, dotenv_path) >= 0)
        return;
    shput(draft->said, dotenv_path, NULL);
    diag_add_source(draft->diag, dotenv_path, text_string(&contents), contents.length);
    for (struct lines lines = lines_open(dotenv_path, &contents); lines_next(&lines, "#");)
        if (memmem(lines.start, lines.length, "${", 2) && !memmem(lines.start, lines.length, "='", 2))
            diag_warning(draft->diag, lines.at, "coppice fills in no variables here; move this to 'env'");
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

int draft_read(struct draft *draft, const char *path, struct text *out)
{
    if (shgeti(draft->sources, path) < 0) {
        struct draft_source source = {.key = arena_strdup(&draft->arena, path)};
        source.error = read_source(draft->request, path, &source.contents);
        shputs(draft->sources, source);
    }
    const struct draft_source *source = shgetp(draft->sources, path);
    *out = source->contents;
    return source->error;
}

const struct text *draft_need_text(struct draft *draft, const char *path, struct position named_at)
{
    struct text contents;
    int error = draft_read(draft, path, &contents);
    if (error == -EFBIG)
        diag_error(draft->diag, named_at, "'%s' is larger than %s", path,
                   size_format(DOCUMENT_MAX_BYTES).text);
    else if (error)
        diag_error(draft->diag, named_at, "cannot read '%s': %s", path, strerror(-error));
    return error ? NULL : arena_copy(&draft->arena, &contents, sizeof contents);
}

const struct value *draft_need_yaml(struct draft *draft, const char *path, struct position named_at)
{
    const struct text *contents = draft_need_text(draft, path, named_at);
    struct draft_source *source = shgetp(draft->sources, path);
    if (contents && !source->inputs) {
        source->inputs = inputs_new((const char *const[]){path, NULL}, NULL);
        inputs_supply(source->inputs, path, contents);
        if (document_load_foreign(source->inputs, &draft->arena, &source->document, draft->diag) < 0)
            source->document = NULL;
    }
    return source->document;
}

static const char **lines_of(struct draft *draft, const char *file)
{
    struct draft_source *source = shgetp_null(draft->sources, file);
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

const char *draft_comment_above(struct draft *draft, struct position at)
{
    const char **lines = lines_of(draft, at.file);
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
    return comment.length ? arena_strdup(&draft->arena, comment.bytes) : NULL;
}

const char *draft_dotenv(struct draft *draft, const char *name)
{
    return shget(draft->dotenv, name);
}

const char *draft_folder_of(struct draft *draft, const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? arena_strndup(&draft->arena, file, slash == file ? 1 : (size_t)(slash - file)) : ".";
}

const char *draft_join(struct draft *draft, const char *folder, const char *path)
{
    if (*path == '/' || strcmp(folder, ".") == 0)
        return path;
    path += strncmp(path, "./", 2) == 0 ? 2 : 0;
    return strcmp(path, ".") == 0 ? folder : arena_printf(&draft->arena, "%s/%s", folder, path);
}
