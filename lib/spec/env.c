#include "spec/env.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "spec/document.h"
#include "spec/dotenv.h"
#include "spec/port_variables.h"
#include "spec/scope.h"
#include "spec/variables.h"

static bool read_pair(struct reader *reader, const struct pair *pair, struct text *out)
{
    if (!*pair->key.text || strchr(pair->key.text, '='))
        return reader_error(reader, pair->key.at,
                            "'%.100s' cannot name a variable; in a map, write NAME: VALUE", pair->key.text);
    const char *text =
        read_text(reader, &(struct key){.name = pair->key.text, .type = KEY_TEXT}, &pair->value);
    if (text)
        text_printf(out, "%s=%s", pair->key.text, text);
    return text;
}

static bool read_item(struct reader *reader, const struct value *item, struct text *out)
{
    if (item->kind == VALUE_MAP)
        return reader_error(reader, item->at, "in a list, a variable is written NAME=VALUE, not NAME: VALUE");
    const struct key *key = &service_table.keys[SERVICE_ENV];
    const char *text = read_text(reader, key, item);
    if (text && (*text == '=' || !strchr(text, '=')))
        return reader_mismatch(reader, key, item, text);
    if (text)
        text_add_string(out, text);
    return text;
}

bool read_env(struct reader *reader, const struct value *value, struct strings overridden,
              struct strings known, struct strings *out)
{
    AUTO_ARRAY const char **variables = NULL;
    AUTO_TEXT struct text variable = {0};
    bool is_good = true;
    reader->scope.in_env = true;
    for (size_t i = 0; i < env_item_count(value); i++) {
        const struct value *name = env_item(value, i);
        const struct value *text = value->kind == VALUE_MAP ? &value->pairs[i].value : name;
        if (value_is_scalar(text) && strstr(text->text, "${") && variables_find(overridden, name->text)) {
            reader->uses.variables++;
            reader->uses.identity++;
            continue;
        }
        text_resize(&variable, 0);
        if (value->kind == VALUE_MAP ? read_pair(reader, &value->pairs[i], &variable)
                                     : read_item(reader, name, &variable)) {
            const char *same = variables_find(known, variable.bytes);
            bool is_same = same && strcmp(same, variable.bytes) == 0;
            arrput(variables, is_same ? same : arena_strdup(reader->arena, variable.bytes));
        } else {
            is_good = false;
        }
    }
    reader->scope.in_env = false;
    *out = strings_keep(variables_sort(variables), reader->arena);
    return is_good;
}

void report_unreadable(struct reader *reader, struct position at, const char *path, int error)
{
    if (error == -EFBIG)
        reader_error(reader, at, "%s is larger than the limit of %d MiB", path, DOCUMENT_MAX_BYTES >> 20);
    else
        reader_error(reader, at, "cannot read %.1000s: %s", path, inputs_strerror(error));
}

/* NULL if the spec is loaded already, and did not read this file. */
static struct env_file *find_env_file(struct reader *reader, const char *path)
{
    struct origin *origin = reader->spec->origin;
    if (shgeti(origin->env_files, path) < 0 && reader->inputs) {
        struct env_file file = {.key = arena_strdup(&origin->arena, path)};
        struct text contents;
        file.error = inputs_read(reader->inputs, path, DOCUMENT_MAX_BYTES, &contents);
        file.contents.bytes = arena_copy(&origin->arena, text_string(&contents), contents.length + 1);
        file.contents.length = contents.length;
        shputs(origin->env_files, file);
    }
    return shgetp_null(origin->env_files, path);
}

static const char *look_up_to_expand(void *context, const char *name)
{
    struct reader *reader = context;
    if (reader->scope.keeps_ports && port_look_up(reader, name))
        return arena_printf(&reader->scope.arena, KEPT "{%s}", name);
    return scope_look_up(reader, name);
}

void read_env_file(struct reader *reader, const struct env_file_fields *fields, struct position at)
{
    struct env_file *file = find_env_file(reader, fields->path);
    if (!file) {
        reader_error(reader, at, "%s was not read when the stack was loaded; raise 'replicas' and reload",
                     fields->path);
        return;
    }
    if (file->error) {
        if (fields->is_required || (file->error != -ENOENT && file->error != -ENOTDIR))
            report_unreadable(reader, at, fields->path, file->error);
        return;
    }
    struct strings variables = file->variables;
    int error = 0;
    if (fields->expands) {
        error = dotenv_expand(file->key, &file->contents, look_up_to_expand, reader, reader->arena,
                              &variables, reader->diag);
    } else if (!file->is_parsed) {
        error =
            dotenv_parse(file->key, &file->contents, &reader->spec->origin->arena, &variables, reader->diag);
        file->variables = variables;
        file->is_parsed = true;
    }
    reader->error_count += error < 0;
    variables_overlay(&reader->scope.env, variables);
}

struct strings read_dotenv(struct reader *reader, const char *folder, bool is_unused)
{
    AUTO_FREE char *path = xasprintf("%s/.env", folder[1] ? folder : "");
    struct strings all = {0};
    struct text contents;
    int error = inputs_read(reader->inputs, path, DOCUMENT_MAX_BYTES, &contents);
    AUTO(diag_release) struct diag ignored = {0};
    if (!error &&
        dotenv_parse(path, &contents, &reader->spec->origin->arena, &all,
                     is_unused ? &ignored : reader->diag) < 0 &&
        !is_unused)
        reader->error_count++;
    /* A folder of that name is usually a Python environment. */
    if (error && error != -ENOENT && error != -EISDIR && error != -ENOTDIR)
        report_unreadable(reader, (struct position){.file = path}, path, error);

    AUTO_ARRAY const char **kept = NULL;
    for (size_t i = 0; i < all.count; i++)
        if (!variables_find(reader->spec->origin->environment, all.items[i]) &&
            variable_compare(all.items[i], FILES_VARIABLE) != 0)
            arrput(kept, all.items[i]);
    return strings_keep(strings_view(kept), reader->arena);
}
