#include "spec/include.h"

#include <string.h>

#include "base/containers.h"
#include "spec/document.h"
#include "spec/env.h"
#include "spec/scalars.h"

struct includer {
    struct reader *reader;
    struct spec *spec;
    struct arena *documents;
    const struct value **roots;
    struct seen_file {
        const char *key; /* the real path */
    } * seen;
    const char **chain; /* the real paths of the files that are being read, the outermost first */
    bool is_incomplete;
};

static void report_cycle(struct includer *includer, ptrdiff_t first, struct position at)
{
    AUTO_TEXT struct text cycle = {0};
    for (ptrdiff_t i = first; i < arrlen(includer->chain); i++)
        text_printf(&cycle, "%s -> ", includer->chain[i]);
    reader_error(includer->reader, at, "these files include each other: %s%s", cycle.bytes,
                 includer->chain[first]);
}

static bool is_new(struct includer *includer, const char *path, struct position at)
{
    EACH (open, includer->chain)
        if (strcmp(open, path) == 0)
            report_cycle(includer, open_index, at);
    return shgeti(includer->seen, path) < 0;
}

/* NULL after an error. */
static const struct value *load_file(struct includer *includer, const char *path, struct position at)
{
    struct reader *reader = includer->reader;
    if (arrlen(includer->roots) >= INCLUDE_MAX_FILES || arrlen(includer->chain) >= INCLUDE_MAX_DEPTH) {
        reader_error(reader, at, "'include' is past the limit of %d files, or of %d levels",
                     INCLUDE_MAX_FILES, INCLUDE_MAX_DEPTH);
        return NULL;
    }
    if (includer->documents->total > DOCUMENT_MAX_TEXT) {
        reader_error(reader, at, "the included files are past the limit of %d MiB", DOCUMENT_MAX_TEXT >> 20);
        return NULL;
    }
    struct text contents;
    int error = inputs_read(reader->inputs, path, DOCUMENT_MAX_BYTES, &contents);
    if (error) {
        report_unreadable(reader, at, path, error);
        return NULL;
    }
    const struct value *root;
    if (document_load_files(reader->inputs, (const char *[]){path, NULL}, includer->documents, &root,
                            reader->diag) < 0)
        reader->error_count++;
    return root;
}

/* Such a stack can stand beside a `.env` that is in another tool's syntax. */
static bool keeps_dotenv_out(const struct value *root)
{
    const struct value *shared = value_find(value_find(root, "defaults"), "dotenv"),
                       *services = value_find(root, "services");
    int64_t is_on;
    bool is_out = shared && shared->kind == VALUE_SCALAR && parse_boolean(shared->text, &is_on) && !is_on;
    for (size_t i = 0; is_out && services && services->kind == VALUE_MAP && i < services->count; i++)
        is_out = !value_find(&services->pairs[i].value, "dotenv");
    return is_out;
}

static void add_file(struct includer *includer, const char *name, const char *path, const struct value *root)
{
    struct reader *reader = includer->reader;
    struct spec *spec = includer->spec;
    size_t length = (size_t)(strrchr(path, '/') - path);
    struct stack_file file = {
        .name = name,
        .folder = length ? arena_strndup(&spec->arena, path, length) : "/",
        .defaults = ARENA_NEW(&spec->arena, const struct value *, service_table.count),
    };
    file.dotenv = read_dotenv(reader, file.folder, keeps_dotenv_out(root));
    int index = (int)arrlen(spec->files);
    arrput(spec->files, file);
    arrput(includer->roots, root);
    shputs(includer->seen, (struct seen_file){path});

    arrput(includer->chain, path);
    const struct value *list = value_find(root, "include");
    for (size_t i = 0; value_is_given(list) && i < value_item_count(list); i++) {
        const struct value *item = value_item(list, i);
        const char *written;
        reader->file = index;
        if (!read_path(reader, &(struct key){.name = "include", .type = KEY_PATHS}, item, &written)) {
            includer->is_incomplete = true;
            continue;
        }
        const char *real = arena_strdup(&spec->arena, inputs_resolve(reader->inputs, written));
        if (!is_new(includer, real, item->at))
            continue;
        const struct value *included = load_file(includer, real, item->at);
        if (included)
            add_file(includer, real, real, included);
        includer->is_incomplete |= !included;
    }
    arrsetlen(includer->chain, arrlenu(includer->chain) - 1);
}

const struct value **read_includes(struct reader *reader, struct spec *spec, const char *first_file,
                                   const struct value *root, struct arena *documents)
{
    struct includer includer = {.reader = reader, .spec = spec, .documents = documents};
    add_file(&includer, first_file, spec->file, root);
    reader->file = 0;
    shfree(includer.seen);
    arrfree(includer.chain);
    if (includer.is_incomplete)
        arrfree(includer.roots);
    return includer.roots;
}
