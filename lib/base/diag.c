#include "base/diag.h"

#include <string.h>

#include "base/colour.h"
#include "base/containers.h"
#include "base/utf8.h"

/* In characters. Of a long line, only the part around the column is quoted. */
enum { QUOTE_BEFORE = 100, QUOTE_WIDTH = 160, FARTHEST_QUOTED_COLUMN = 10000 };

struct diag_source {
    char *file;
    struct text text;
};

struct diag_seen {
    char *key;
    bool value;
};

const char *const severity_names[] = {
    [SEVERITY_NOTE] = "note",
    [SEVERITY_WARNING] = "warning",
    [SEVERITY_ERROR] = "error",
};

static const char *const severity_colours[] = {
    [SEVERITY_NOTE] = COLOUR_CYAN,
    [SEVERITY_WARNING] = COLOUR_YELLOW,
    [SEVERITY_ERROR] = COLOUR_RED,
};

static ptrdiff_t find_source(const struct diag *diag, const char *file)
{
    EACH (source, diag->sources)
        if (file && strcmp(source.file, file) == 0)
            return source_index;
    return -1;
}

static struct diag_source *source_named(struct diag *diag, const char *file)
{
    ptrdiff_t index = find_source(diag, file);
    if (index >= 0)
        return &diag->sources[index];
    arrput(diag->sources, (struct diag_source){.file = xstrdup(file)});
    return &arrlast(diag->sources);
}

void diag_add_source(struct diag *diag, const char *file, const char *bytes, size_t length)
{
    size_t byte_order_mark = length >= 3 ? utf8_mark_length(bytes) : 0;
    struct text *text = &source_named(diag, file)->text;
    text_resize(text, 0);
    text_add(text, bytes + byte_order_mark, length - byte_order_mark);
}

/* Control characters in a user's text must not reach the terminal, or split a message into lines. */
static void add_printable(struct text *out, const char *bytes, size_t length)
{
    AUTO_TEXT struct text valid = {0};
    utf8_add_valid(&valid, bytes, length);
    for (size_t i = 0; i < valid.length; i++) {
        const unsigned char *at = (unsigned char *)&valid.bytes[i];
        bool is_high_control = at[0] == 0xC2 && at[1] < 0xA0;
        if (is_high_control || (*at < ' ' && *at != '\t') || *at == 0x7F)
            text_add_string(out, *at == '\n' ? "\\n" : "?");
        else
            text_add(out, at, 1);
        i += is_high_control;
    }
}

/* An error in an anchor or in `defaults` is met again for each service that uses it. */
static bool is_repeat(struct diag *diag, struct position at, const char *message)
{
    AUTO_FREE char *key = xasprintf("%s:%u:%u:%s", at.file ? at.file : "", at.line, at.column, message);
    if (!diag->seen)
        sh_new_arena(diag->seen);
    if (shgeti(diag->seen, key) >= 0)
        return true;
    shput(diag->seen, key, true);
    return false;
}

void diag_vreport(struct diag *diag, enum severity severity, struct position at, const char *format,
                  va_list arguments)
{
    if (arrlen(diag->findings) < DIAG_MAX_FINDINGS) {
        AUTO_TEXT struct text raw = {0}, message = {0};
        text_vprintf(&raw, format, arguments);
        if (is_repeat(diag, at, text_string(&raw)))
            return;
        add_printable(&message, raw.bytes, raw.length);
        at.file = at.file ? source_named(diag, at.file)->file : NULL;
        arrput(diag->findings, ((struct finding){severity, at, text_take(&message)}));
    } else {
        diag->omitted++;
    }
    diag->errors += severity == SEVERITY_ERROR;
    diag->warnings += severity == SEVERITY_WARNING;
}

void diag_error(struct diag *diag, struct position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(diag, SEVERITY_ERROR, at, format, arguments);
    va_end(arguments);
}

void diag_warning(struct diag *diag, struct position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(diag, SEVERITY_WARNING, at, format, arguments);
    va_end(arguments);
}

void diag_note(struct diag *diag, struct position at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(diag, SEVERITY_NOTE, at, format, arguments);
    va_end(arguments);
}

static int compare_findings(const void *first, const void *second, void *diag)
{
    const struct finding *a = first, *b = second;
    if (a->at.file != b->at.file)
        return (int)(find_source(diag, a->at.file) - find_source(diag, b->at.file));
    if (a->at.line != b->at.line)
        return a->at.line < b->at.line ? -1 : 1;
    if (a->at.column != b->at.column)
        return a->at.column < b->at.column ? -1 : 1;
    return strcmp(a->message, b->message);
}

void diag_sort(struct diag *diag, size_t first)
{
    if (first < arrlenu(diag->findings))
        qsort_r(diag->findings + first, arrlenu(diag->findings) - first, sizeof *diag->findings,
                compare_findings, diag);
}

/* The length of the line break that starts here, by YAML's rules; 0 if none does. */
static size_t line_break(const char *at)
{
    if (*at == '\n' || *at == '\r')
        return at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    if (!(*at & 0x80))
        return 0;
    if (strncmp(at, "\xC2\x85", 2) == 0)
        return 2;
    return strncmp(at, "\xE2\x80\xA8", 3) == 0 || strncmp(at, "\xE2\x80\xA9", 3) == 0 ? 3 : 0;
}

static const char **index_lines(const struct text *text)
{
    const char **starts = NULL;
    arrput(starts, text_string(text));
    for (size_t at = 0; at < text->length;) {
        size_t length = line_break(text->bytes + at);
        at += length ? length : 1;
        if (length)
            arrput(starts, text->bytes + at);
    }
    return starts;
}

static const char *skip_characters(const char *at, size_t count)
{
    for (; count && *at && !line_break(at); count--)
        for (at++; (*at & 0xC0) == 0x80;)
            at++;
    return at;
}

static void quote(const char *line, struct position at, struct text *out)
{
    size_t column = at.column ? at.column - 1 : 0;
    size_t hidden = column > QUOTE_BEFORE ? column - QUOTE_BEFORE : 0;
    const char *start = skip_characters(line, hidden), *end = skip_characters(start, QUOTE_WIDTH);
    if (end == line)
        return;
    text_printf(out, "%6u | %s", at.line, hidden ? "..." : "");
    add_printable(out, start, (size_t)(end - start));
    text_printf(out, "%s\n%6s | %s", skip_characters(end, 1) != end ? "..." : "", "", hidden ? "   " : "");
    for (size_t i = hidden; i < column; i++, start = skip_characters(start, 1))
        text_add_string(out, *start == '\t' ? "\t" : " ");
    text_add_string(out, "^\n");
}

static void render_heading(const struct finding *finding, bool colour, struct text *out)
{
    const char *file = finding->at.file ? finding->at.file : "coppice";
    text_add_string(out, colour ? COLOUR_BOLD : "");
    add_printable(out, file, strlen(file));
    if (finding->at.line)
        text_printf(out, ":%u:%u", finding->at.line, finding->at.column);
    text_printf(out, ": %s%s:%s %s\n", colour ? severity_colours[finding->severity] : "",
                severity_names[finding->severity], colour ? COLOUR_OFF : "", finding->message);
}

void diag_render(const struct diag *diag, bool colour, struct text *out)
{
    AUTO_FREE const char ***lines = xcalloc(arrlenu(diag->sources), sizeof *lines);
    EACH (finding, diag->findings) {
        render_heading(&finding, colour, out);
        ptrdiff_t source = find_source(diag, finding.at.file);
        if (source < 0 || !finding.at.line || finding.at.column > FARTHEST_QUOTED_COLUMN)
            continue;
        if (!lines[source])
            lines[source] = index_lines(&diag->sources[source].text);
        if (finding.at.line <= arrlenu(lines[source]))
            quote(lines[source][finding.at.line - 1], finding.at, out);
    }
    if (diag->omitted)
        text_printf(out, "... and %zu more\n", diag->omitted);
    for (size_t i = 0; i < arrlenu(diag->sources); i++)
        arrfree(lines[i]);
}

void diag_release(struct diag *diag)
{
    EACH (finding, diag->findings)
        free(finding.message);
    EACH (source, diag->sources) {
        free(source.file);
        text_release(&source.text);
    }
    arrfree(diag->findings);
    arrfree(diag->sources);
    shfree(diag->seen);
    *diag = (struct diag){0};
}
