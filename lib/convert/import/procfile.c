#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "convert/import/formats.h"
#include "convert/import/lines.h"
#include "convert/import/scalar.h"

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

static int first_port(struct model *model)
{
    const char *given = model_dotenv(model, "PORT");
    long port = given ? strtol(given, NULL, 10) : 0;
    return port > 0 && port <= LAST_PORT ? (int)port : FIRST_PORT;
}

static void read_line(struct model *model, const struct lines *lines)
{
    size_t name_length, offset = command_offset(lines, &name_length);
    if (!offset) {
        diag_warning(model->diag, lines->at, "this line is left out: it is not 'name: command'");
        return;
    }
    struct model_service *service =
        model_service_new(model, arena_strndup(&model->arena, lines->start, name_length), lines->at);
    service->command.script = arena_strndup(&model->arena, lines->start + offset, lines->length - offset);
    size_t port = (size_t)first_port(model) + PORT_STEP * model->services.count;
    bool sets_own = strncmp(service->command.script, "PORT=", strlen("PORT=")) == 0 &&
                    !strpbrk(service->command.script, "$;&|");
    if (port <= LAST_PORT && !sets_own)
        add_setting(model, &service->env,
                    (struct model_setting){"PORT", arena_printf(&model->arena, "%zu", port), lines->at});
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
    release->restart = RESTART_TRANSIENT;
    for (size_t i = 0; i < model->services.count; i++) {
        struct model_service *service = model->services.items[i];
        if (service != release)
            MODEL_ADD(
                model, service->edges,
                (struct model_edge){.target = release, .condition = UNTIL_SUCCEEDED, .at = service->at});
    }
}

void procfile_read(struct model *model)
{
    for (const char *const *file = model->request->files; *file; file++) {
        const struct text *contents = model_require_text(model, *file, (struct position){.file = *file});
        if (!contents)
            continue;
        diag_add_source(model->diag, *file, text_string(contents), contents->length);
        for (struct lines lines = lines_open(*file, contents);
             lines_next(&lines, "#") && model_count_work(model, 1);) {
            if (!lines_check_text(&lines, lines.length, model->diag))
                break;
            read_line(model, &lines);
        }
    }
    wait_for_release(model);
    MODEL_ADD(model, model->header_notes,
              "New with coppice: a process that exits is restarted, and the others keep running.\n"
              "Each PORT is the one that foreman would give.");
}
