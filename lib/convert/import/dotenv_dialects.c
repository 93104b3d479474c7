/* No line is quoted in a message: it may well be a secret. */
#include "convert/import/dotenv_dialects.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/utf8.h"
#include "convert/import/template_string.h"

#define BLANKS " \t\r"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define WORD CAPITALS "abcdefghijklmnopqrstuvwxyz"

struct scanner {
    struct model *model;
    enum dotenv_dialect dialect;
    struct variable_scope *scope, own; /* `own` has this file's lines alone */
    const char *at;
    struct position line;
};

static void advance(struct scanner *scanner, size_t length)
{
    for (; length; length--)
        scanner->line.line += *scanner->at++ == '\n';
}

static const char *copy(struct scanner *scanner, const char *text, size_t length)
{
    return arena_strndup(&scanner->model->arena, text, length);
}

static void define(struct scanner *scanner, const char *name, const char *value, struct position at)
{
    shputs(scanner->scope->definitions, ((struct definition){name, value, at}));
    shputs(scanner->own.definitions, ((struct definition){name, value, at}));
}

/* A name alone takes its value from outside. If there is none, an earlier value stands. */
static void pass_on(struct scanner *scanner, const char *name, struct position at)
{
    struct model *model = scanner->model;
    bool is_set = model_outside(model, name) || scope_find(scanner->scope->outer, name);
    if (is_set || !scope_find(scanner->scope, name))
        define(scanner, name, template_string_passed_on(model, scanner->scope->outer, name, at), at);
}

/* `letters` are those that stand for a control character. Any other escaped character stands for itself,
 * except that those in `kept` keep their backslash. */
static const char *unescape(struct scanner *scanner, const char *text, const char *letters, const char *kept)
{
    static const char names[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    AUTO_TEXT struct text out = {0};
    for (; *text; text++) {
        bool is_escape = *text == '\\' && text[1] && !strchr(kept, text[1]);
        text += is_escape;
        text_add(&out, is_escape && strchr(letters, *text) ? &controls[strchr(names, *text) - names] : text,
                 1);
    }
    return copy(scanner, text_string(&out), out.length);
}

static const char *unescape_as_compose(struct scanner *scanner, const char *text)
{
    AUTO_TEXT struct text out = {0};
    for (; *text; text++) {
        if (*text != '\\' || !text[1]) {
            text_add(&out, text, 1);
        } else if (text[1] == '0' && strspn(text + 2, "01234567") >= 3 && text[2] < '2' &&
                   strncmp(text + 2, "000", 3) != 0) {
            text_printf(&out, "%c", (int)strtol(copy(scanner, text + 2, 3), NULL, 8));
            text += 4;
        } else {
            const char *pair = copy(scanner, text++, 2);
            text_add_string(&out, *text == '$'                 ? "$$"
                                  : strchr("abfnrtv\\", *text) ? unescape(scanner, pair, "abfnrtv", "")
                                                               : pair);
        }
    }
    return copy(scanner, text_string(&out), out.length);
}

/* Only names in capitals count, and only the lines above define them. */
static const char *expand_as_godotenv(struct scanner *scanner, const char *text)
{
    AUTO_TEXT struct text out = {0};
    while (*text) {
        const char *name = text + 1 + (text[1] == '{');
        size_t length = *text == '$' ? strspn(name, CAPITALS) : 0;
        if (!length) {
            text += strncmp(text, "\\$", 2) == 0;
            text_add(&out, text++, 1);
            continue;
        }
        const struct definition *above = scope_find(&scanner->own, copy(scanner, name, length));
        if (above && model_count_work(scanner->model, strlen(above->value)))
            text_add_string(&out, above->value);
        text = name + length + (name[length] == '}');
    }
    return copy(scanner, text_string(&out), out.length);
}

static const char *scan_bare(struct scanner *scanner)
{
    const char *line = copy(scanner, scanner->at, strcspn(scanner->at, "\n")), *end = line + strlen(line);
    advance(scanner, (size_t)(end - line));
    if (scanner->dialect == DIALECT_COMPOSE && strstr(line, " #"))
        end = strstr(line, " #");
    for (const char *at = line; scanner->dialect == DIALECT_GODOTENV && *at; at++)
        end = isblank((unsigned char)*at) && at[1] == '#' ? at : end;
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    return copy(scanner, line, (size_t)(end - line));
}

/* NULL if the quote is never closed. */
static const char *scan_quoted(struct scanner *scanner)
{
    bool is_compose = scanner->dialect == DIALECT_COMPOSE;
    AUTO_TEXT struct text value = {0};
    const char *at = scanner->at + 1;
    for (char quote = *scanner->at; *at && *at != quote; at++) {
        bool is_pair = *at == '\\' && at[1] && (is_compose || at[1] == quote);
        if (is_pair && !(is_compose && at[1] == quote))
            text_add(&value, at, 1);
        at += is_pair;
        text_add(&value, at, 1);
    }
    bool is_closed = *at;
    advance(scanner, (size_t)(at - scanner->at) + is_closed);
    return is_closed ? copy(scanner, text_string(&value), value.length) : NULL;
}

static const char *scan_value(struct scanner *scanner)
{
    struct position at = scanner->line;
    advance(scanner, strspn(scanner->at, BLANKS));
    char first = *scanner->at;
    const char *text = first == '"' || first == '\'' ? scan_quoted(scanner) : scan_bare(scanner);
    if (!text || first == '\'')
        return text;
    if (scanner->dialect == DIALECT_GODOTENV)
        return expand_as_godotenv(scanner, first == '"' ? unescape(scanner, text, "nr", "$") : text);
    return template_string_parse_in(scanner->model, scanner->scope,
                                    first == '"' ? unescape_as_compose(scanner, text) : text, at);
}

/* For Compose and godotenv: NAME=VALUE or NAME: VALUE, perhaps after `export`; or NAME alone. */
static void scan_statement(struct scanner *scanner)
{
    struct position at = scanner->line;
    if (strncmp(scanner->at, "export", strlen("export")) == 0 && isblank((unsigned char)scanner->at[6]))
        advance(scanner, strlen("export") + strspn(scanner->at + strlen("export"), BLANKS));
    const char *name = copy(scanner, scanner->at, strspn(scanner->at, WORD ".-[]"));
    advance(scanner, strlen(name) + strspn(scanner->at + strlen(name), BLANKS));
    if (*name && (*scanner->at == '=' || *scanner->at == ':')) {
        advance(scanner, 1);
        const char *value = scan_value(scanner);
        if (value)
            define(scanner, name, value, at);
        else
            diag_error(scanner->model->diag, at, "this quote is never closed");
    } else if (*name && strchr("\n", *scanner->at) && scanner->dialect == DIALECT_COMPOSE) {
        pass_on(scanner, name, at);
    } else {
        diag_error(scanner->model->diag, at, "expected NAME=VALUE");
        advance(scanner, strcspn(scanner->at, "\n"));
    }
}

/* Foreman passes over any line that is not exactly NAME=VALUE. */
static void read_as_foreman(struct scanner *scanner, const char *line)
{
    size_t name_length = strspn(line, WORD);
    if (!name_length || line[name_length] != '=')
        return;
    const char *value = line + name_length + 1;
    size_t length = strlen(value);
    if (length >= 2 && strchr("'\"", *value) && value[length - 1] == *value) {
        const char *inside = copy(scanner, value + 1, length - 2);
        value = *value == '"' ? unescape(scanner, inside, "n", "") : inside;
    }
    define(scanner, copy(scanner, line, name_length), value, scanner->line);
}

static void read_raw(struct scanner *scanner, const char *line)
{
    line += strspn(line, BLANKS);
    size_t length = strcspn(line, "=");
    if (*line && *line != '#' && line[length])
        define(scanner, copy(scanner, line, length), line + length + 1, scanner->line);
    else if (*line && *line != '#')
        pass_on(scanner, line, scanner->line);
}

static void scan(struct scanner *scanner)
{
    if (scanner->dialect == DIALECT_FOREMAN || scanner->dialect == DIALECT_RAW) {
        size_t length = strcspn(scanner->at, "\n");
        const char *line = copy(scanner, scanner->at, length - (length && scanner->at[length - 1] == '\r'));
        (scanner->dialect == DIALECT_RAW ? read_raw : read_as_foreman)(scanner, line);
        advance(scanner, length + (scanner->at[length] != '\0'));
    } else if (*scanner->at == '#') {
        advance(scanner, strcspn(scanner->at, "\n"));
    } else if (isspace((unsigned char)*scanner->at)) {
        advance(scanner, 1);
    } else {
        scan_statement(scanner);
    }
}

void dotenv_read_as(struct model *model, enum dotenv_dialect dialect, const char *path,
                    struct variable_scope *scope)
{
    struct text contents;
    if (model_read(model, path, &contents) < 0 || !model_count_work(model, contents.length))
        return;
    const char *text = text_string(&contents);
    struct scanner scanner = {.model = model, .dialect = dialect, .scope = scope, .line = {path, 1, 1}};
    if (strlen(text) != contents.length) {
        diag_error(model->diag, scanner.line, "the file has NUL bytes, as UTF-16 does; save it as UTF-8");
        return;
    }
    scanner.at = template_string_literal(model, text + utf8_mark_length(text));
    while (*scanner.at && model_count_work(model, 1))
        scan(&scanner);
    shfree(scanner.own.definitions);
}
