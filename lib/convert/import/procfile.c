#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/env_files.h"
#include "convert/import/formats.h"
#include "convert/import/lines.h"
#include "convert/import/scalar.h"
#include "convert/import/template_string.h"
#include "spec/substitute.h"

enum { FIRST_PORT = 5000, PORT_STEP = 100 };

/* Where the command starts, or 0 if the line is not `name: command`. */
static size_t command_offset(const struct lines *lines, size_t *name_length)
{
    size_t at = 0;
    while (at < lines->length &&
           (isalnum((unsigned char)lines->start[at]) || strchr("_-.", lines->start[at])))
        at++;
    *name_length = at;
    if (at == 0 || at == lines->length || lines->start[at++] != ':')
        return 0;
    while (at < lines->length && isspace((unsigned char)lines->start[at]))
        at++;
    return at < lines->length ? at : 0;
}

/* A flat YAML map has the same shape as a Procfile, but its values start in ways that no command does. */
static bool looks_like_data(const char *value, size_t length)
{
    AUTO_FREE char *text = xasprintf("%.*s", (int)length, value);
    bool opens_collection = (text[0] == '[' || text[0] == '{') && text[1] != ' ' && text[1] != '[';
    return opens_collection || strchr("&*|>#", text[0]) || !text[strspn(text, "0123456789.\"'")];
}

static bool is_yaml_key(const struct lines *lines)
{
    static const char *const keys[] = {"services:", "processes:"};
    size_t name_length, offset = command_offset(lines, &name_length);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strncmp(lines->start, keys[i], strlen(keys[i])) == 0)
            return !offset || strchr("{[&#", lines->start[offset]);
    return strncmp(lines->start, "apiVersion:", strlen("apiVersion:")) == 0;
}

static bool is_process(const struct lines *lines)
{
    size_t name_length, offset = command_offset(lines, &name_length);
    return offset && !looks_like_data(lines->start + offset, lines->length - offset);
}

struct position procfile_first_stray(const char *path, const struct text *contents)
{
    for (struct lines lines = lines_open(path, contents); lines_next(&lines, "#");)
        if (!is_process(&lines))
            return lines.at;
    return (struct position){path, 1, 1};
}

/* Its readers skip what they do not understand, and by that rule anything is a Procfile. So a file with a
 * stray line is taken for one only if its name says so too. */
bool procfile_recognise(const char *path, const struct text *contents)
{
    size_t processes = 0, strays = 0;
    for (struct lines lines = lines_open(path, contents); lines_next(&lines, "#");) {
        if (lines.at.column == 1 && is_yaml_key(&lines))
            return false;
        *(is_process(&lines) ? &processes : &strays) += 1;
    }
    const char *slash = strrchr(path, '/');
    return (processes && !strays) || strcasestr(slash ? slash : path, "Procfile");
}

struct reader {
    struct model *model;
    struct env_files dotenv;
    size_t port; /* of the next process */
};

static size_t first_port(struct reader *reader)
{
    const struct definition *defined = scope_find(&reader->dotenv.scope, "PORT");
    const char *given = defined ? defined->value : model_outside(reader->model, "PORT");
    long port = given ? strtol(given, NULL, 10) : 0;
    if (port <= 0 || port > LAST_PORT)
        return FIRST_PORT;
    if (!defined)
        MODEL_ADD(reader->model, reader->model->differences,
                  "each PORT is fixed, and counts from the PORT of this shell");
    return (size_t)port;
}

/* The value that foreman would paste for $NAME, or NULL. */
static const char *pasted_value(struct reader *reader, const char *name)
{
    const struct definition *defined = scope_find(&reader->dotenv.scope, name);
    return strcmp(name, "PORT") == 0 || strcmp(name, "PS") == 0 ? "" : defined ? defined->value : NULL;
}

/* Before any shell sees a command, foreman pastes its own variables into it, whatever the quotes. */
static const char *read_command(struct reader *reader, const char *command, struct position at)
{
    struct model *model = reader->model;
    AUTO_TEXT struct text script = {0};
    for (const char *start = command; *command;) {
        size_t length = *command == '$' ? variable_name_length(command + 1) : 0;
        const char *name = length ? arena_strndup(&model->arena, command + 1, length) : NULL;
        const char *value = name ? pasted_value(reader, name) : NULL;
        for (size_t shorter = 1; shorter < length && model_count_work(model, shorter); shorter++)
            if (pasted_value(reader, arena_strndup(&model->arena, name, shorter)))
                diag_warning(model->diag, at,
                             "foreman may have read '$%s' as '$%.*s' and more text; now it is one variable",
                             name, (int)shorter, name);
        bool is_escaped = command > start && strchr("\\$", command[-1]);
        if (value && (is_escaped || strpbrk(value, "\"'\\$`;&|<>()#~\n")))
            diag_warning(
                model->diag, at,
                "foreman pasted '%s' into this command, as script; now the shell fills it in, as text", name);
        if (value && !is_escaped) {
            text_add_string(&script, template_string_variable(
                                         model, (struct variable_reference){.name = name, .at = at}));
            command += 1 + length;
        } else {
            text_add(&script, command++, 1);
        }
    }
    return arena_strdup(&model->arena, text_string(&script));
}

static void read_line(struct reader *reader, const struct lines *lines)
{
    struct model *model = reader->model;
    size_t name_length, offset = command_offset(lines, &name_length);
    if (!offset) {
        diag_warning(model->diag, lines->at, "this line is left out: it is not 'name: command'");
        return;
    }
    struct model_service *service =
        model_service_new(model, arena_strndup(&model->arena, lines->start, name_length), lines->at);
    service->command.script = read_command(
        reader, arena_strndup(&model->arena, lines->start + offset, lines->length - offset), lines->at);
    service->stdin_open = true;
    size_t port = reader->port;
    if (lines->at.column > 1 || strchr(service->name, '.'))
        diag_warning(model->diag, lines->at,
                     "'%s' now runs: foreman passed over a line with an indent, or a dot in its name",
                     service->name);
    else
        reader->port += PORT_STEP;
    bool sets_own = strncmp(service->command.script, "PORT=", strlen("PORT=")) == 0 &&
                    !strpbrk(service->command.script, "$;&|") &&
                    template_string_is_constant(service->command.script);
    if (port <= LAST_PORT && !sets_own)
        add_setting(model, &service->env,
                    (struct model_setting){"PORT", arena_printf(&model->arena, "%zu", port), lines->at});
    add_setting(model, &service->env,
                (struct model_setting){"PS", arena_printf(&model->arena, "%s.1", service->name), lines->at});
    env_files_apply(&reader->dotenv, service);
    MODEL_ADD(model, model->services, service);
}

/* By Heroku's convention, it runs to its end before the others start. */
static void wait_for_release(struct model *model)
{
    struct model_service *release = NULL;
    for (size_t i = 0; i < model->services.count && !release; i++)
        if (strcmp(model->services.items[i]->name, "release") == 0)
            release = model->services.items[i];
    if (!release)
        return;
    release->is_job = true;
    release->stdin_open = false;
    release->restart = RESTART_TEMPORARY;
    for (size_t i = 0; i < model->services.count; i++) {
        struct model_service *service = model->services.items[i];
        if (service != release)
            MODEL_ADD(
                model, service->edges,
                (struct model_edge){
                    .target = release, .condition = UNTIL_SUCCEEDED, .restarts = true, .at = service->at});
    }
}

void procfile_read(struct model *model)
{
    /* As an env file, `.env` wins over the shell. */
    struct reader reader = {.model = model, .dotenv.model = model};
    env_files_add(&reader.dotenv, DIALECT_FOREMAN,
                  (struct model_env_file){".env", .is_optional = true, .at.file = model->file});
    reader.port = first_port(&reader);
    model->values_saw_env = true;
    if (model_read(model, model_join(model, model->folder, ".foreman"), &(struct text){0}) == 0)
        MODEL_ADD(model, model->differences,
                  "'.foreman' is left out: see 'replicas', 'env_file' and each PORT");
    for (const char *const *file = model->request->files; *file; file++) {
        const struct text *contents = model_require_text(model, *file, (struct position){.file = *file});
        if (!contents)
            continue;
        diag_add_source(model->diag, *file, text_string(contents), contents->length);
        for (struct lines lines = lines_open(*file, contents);
             lines_next(&lines, "#") && model_count_work(model, 1);) {
            if (!lines_check_text(&lines, lines.length, model->diag))
                break;
            read_line(&reader, &lines);
        }
    }
    env_files_release(&reader.dotenv);
    wait_for_release(model);
    MODEL_ADD(model, model->header_notes,
              "New with coppice: a process that exits is restarted, and the others keep running.\n"
              "Each PORT is the one that foreman would give.");
}
