/* An invalid line is neither quoted nor repeated in a message: it may well be part of a secret. */
#include "spec/dotenv.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "base/utf8.h"
#include "spec/substitute.h"
#include "spec/variables.h"

#define BLANKS " \t"

struct scanner {
    const char *at, *line_start;
    struct position line;
    struct text variable;
};

static bool at_line_end(const struct scanner *scanner)
{
    return !*scanner->at || *scanner->at == '\n' || *scanner->at == '\r';
}

static void next_line(struct scanner *scanner)
{
    scanner->at += strcspn(scanner->at, "\r\n");
    scanner->at += strncmp(scanner->at, "\r\n", 2) == 0 ? 2 : *scanner->at != '\0';
    scanner->line_start = scanner->at;
    scanner->line.line++;
}

static bool skip_blanks(struct scanner *scanner)
{
    size_t count = strspn(scanner->at, BLANKS);
    scanner->at += count;
    return count;
}

static struct position here(const struct scanner *scanner)
{
    return (struct position){scanner->line.file, scanner->line.line,
                             (uint32_t)(scanner->at - scanner->line_start) + 1};
}

static void scan_bare_value(struct scanner *scanner)
{
    const char *start = scanner->at, *end = start;
    for (; !at_line_end(scanner) && !(*scanner->at == '#' && isblank((unsigned char)scanner->at[-1]));
         scanner->at++)
        if (!isblank((unsigned char)*scanner->at))
            end = scanner->at + 1;
    text_add(&scanner->variable, start, (size_t)(end - start));
}

/* Whether the closing quote was found. */
static bool scan_quoted_value(struct scanner *scanner)
{
    static const char escaped[] = "nrt\"\\$", meant[] = "\n\r\t\"\\$";
    char quote = *scanner->at++;
    while (*scanner->at && *scanner->at != quote) {
        const char *at = scanner->at;
        const char *escape = quote == '"' && at[0] == '\\' && at[1] ? strchr(escaped, at[1]) : NULL;
        if (at_line_end(scanner)) {
            text_add_string(&scanner->variable, "\n");
            next_line(scanner);
        } else {
            text_add(&scanner->variable, escape ? &meant[escape - escaped] : at, 1);
            scanner->at += escape ? 2 : 1;
        }
    }
    return *scanner->at && *scanner->at++;
}

/* NULL, with K=V in `variable`; or what is wrong, and where. */
static const char *scan_variable(struct scanner *scanner, struct position *problem_at)
{
    if (strncmp(scanner->at, "export", 6) == 0 && isblank((unsigned char)scanner->at[6]) &&
        variable_name_length(scanner->at + 6 + strspn(scanner->at + 6, BLANKS))) {
        scanner->at += 6;
        skip_blanks(scanner);
    }
    *problem_at = here(scanner);
    const char *name = scanner->at;
    while (isalnum((unsigned char)*scanner->at) || (*scanner->at && strchr("_.-", *scanner->at)))
        scanner->at++;
    text_resize(&scanner->variable, 0);
    text_add(&scanner->variable, name, (size_t)(scanner->at - name));
    skip_blanks(scanner);
    if (!scanner->variable.length || *scanner->at != '=')
        return "expected NAME=VALUE";
    text_add(&scanner->variable, scanner->at++, 1);
    skip_blanks(scanner);

    if (*scanner->at != '"' && *scanner->at != '\'') {
        scan_bare_value(scanner);
        return NULL;
    }
    *problem_at = here(scanner);
    if (!scan_quoted_value(scanner))
        return "this quote is never closed";
    skip_blanks(scanner);
    *problem_at = here(scanner);
    return at_line_end(scanner) || *scanner->at == '#' ? NULL : "only a comment may follow the closing quote";
}

int dotenv_parse(const char *file, const struct text *contents, struct arena *arena, struct strings *out,
                 struct diag *diag)
{
    const char *text = text_string(contents);
    *out = (struct strings){0};
    if (strlen(text) != contents->length) {
        diag_error(diag, (struct position){.file = file},
                   "the file has NUL bytes, as UTF-16 does; save it as UTF-8");
        return -EINVAL;
    }
    text += utf8_mark_length(text);

    struct scanner scanner = {.at = text, .line_start = text, .line = {file, 1, 1}};
    AUTO_ARRAY const char **variables = NULL;
    int error = 0;
    for (; *scanner.at; next_line(&scanner)) {
        skip_blanks(&scanner);
        if (at_line_end(&scanner) || *scanner.at == '#')
            continue;
        struct position problem_at;
        const char *problem = scan_variable(&scanner, &problem_at);
        if (problem) {
            diag_error(diag, problem_at, "%s", problem);
            error = -EINVAL;
        } else {
            arrput(variables, arena_strdup(arena, scanner.variable.bytes));
        }
    }
    text_release(&scanner.variable);
    *out = strings_keep(variables_sort(variables), arena);
    return error;
}
