#include "convert/import/ini.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/lines.h"

struct reader {
    struct model *model;
    struct ini *ini;
    ptrdiff_t section;        /* or UNSET */
    struct ini_option option; /* the one whose value may go on, if it has a key */
    struct text value;
};

static size_t trimmed(const char *text, size_t length)
{
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return length;
}

static size_t length_before_comment(const struct lines *lines)
{
    for (size_t at = 1; at < lines->length; at++)
        if ((lines->start[at] == ';' || lines->start[at] == '#') &&
            isspace((unsigned char)lines->start[at - 1]))
            return trimmed(lines->start, at);
    return lines->length;
}

static void end_option(struct reader *reader)
{
    if (reader->option.key) {
        reader->option.value = arena_strdup(&reader->model->arena, text_string(&reader->value));
        shputs(reader->ini->sections[reader->section].options, reader->option);
    }
    reader->option.key = NULL;
    text_release(&reader->value);
}

static void start_section(struct reader *reader, char *line, struct position at)
{
    char *close = strrchr(line, ']');
    if (!close) {
        diag_error(reader->model->diag, at, "this section's name has no closing ']'");
        close = line + strlen(line);
    }
    *close = '\0';
    if (shgeti(reader->ini->sections, line + 1) < 0)
        shputs(reader->ini->sections, ((struct ini_section){.key = line + 1, .at = at}));
    reader->section = shgeti(reader->ini->sections, line + 1);
}

static void start_option(struct reader *reader, char *line, struct position at)
{
    size_t divider = strcspn(line, "=:");
    if (!divider || !line[divider] || reader->section == UNSET) {
        diag_error(reader->model->diag, at,
                   reader->section == UNSET ? "expected a section, such as [program:NAME]"
                                            : "expected 'key=value'; to continue a value, indent this line");
        return;
    }
    text_add_string(&reader->value, line + divider + 1 + strspn(line + divider + 1, " \t"));
    line[trimmed(line, divider)] = '\0';
    for (char *letter = line; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    reader->option = (struct ini_option){.key = line, .at = at};
}

void ini_read(struct model *model, struct ini *ini, const char *path, struct position named_at)
{
    const struct text *contents = model_require_text(model, path, named_at);
    if (!contents)
        return;
    diag_add_source(model->diag, path, text_string(contents), contents->length);

    struct reader reader = {.model = model, .ini = ini, .section = UNSET};
    for (struct lines lines = lines_open(path, contents); lines_next(&lines, ";#");) {
        size_t length = length_before_comment(&lines);
        if (!lines_check_text(&lines, length, model->diag) || !model_count_work(model, sizeof reader.option))
            break;
        char *line = arena_strndup(&model->arena, lines.start, length);
        if (reader.option.key && lines.at.column > reader.option.at.column) {
            text_printf(&reader.value, "\n%s", line);
            continue;
        }
        end_option(&reader);
        if (*line == '[')
            start_section(&reader, line, lines.at);
        else
            start_option(&reader, line, lines.at);
    }
    end_option(&reader);
}

void ini_release(struct ini *ini)
{
    for (ptrdiff_t i = 0; i < shlen(ini->sections); i++)
        shfree(ini->sections[i].options);
    shfree(ini->sections);
}
