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

enum { MAX_EXPANDED_BYTES = 16 << 20 };

struct scanner {
    const char *at, *line_start;
    struct position line;
    struct text variable;

    variable_lookup *lookup; /* NULL if nothing is expanded */
    void *context;
    struct assignment {
        const char *key, *value;
    } * above; /* a string map */
    size_t expanded_bytes;
    struct text problem; /* with the first reference of this value that could not be filled in */
    struct position problem_at;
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

static const char *look_up(void *context, const char *name)
{
    struct scanner *scanner = context;
    const struct assignment *above = shgetp_null(scanner->above, name);
    return above ? above->value : scanner->lookup(scanner->context, name);
}

/* Of the `${…}` that starts here, or up to the end of the line if it is not closed. */
static size_t braced_length(const char *text)
{
    size_t length = 2;
    for (int depth = 1; depth && text[length] && text[length] != '\n'; length++)
        depth += (text[length] == '{') - (text[length] == '}');
    return length;
}

static void fill_in(struct scanner *scanner, const char *reference)
{
    AUTO_TEXT struct text value = {0};
    enum substitution_error error = scanner->expanded_bytes > MAX_EXPANDED_BYTES
                                        ? SUBSTITUTION_TOO_LONG
                                        : substitute(reference, look_up, scanner, &value);
    scanner->problem_at = here(scanner);
    if (error == SUBSTITUTION_UNSET)
        text_printf(&scanner->problem,
                    "the variable %.100s is not set; give a default, as ${NAME:-value}, or write $$ for a $",
                    value.bytes);
    else if (error == SUBSTITUTION_REQUIRED)
        text_printf(&scanner->problem, "%.1000s", value.bytes);
    else if (error == SUBSTITUTION_TOO_LONG)
        text_printf(&scanner->problem,
                    "expansion is past the limit of %d MiB for a variable, or %d MiB for the file",
                    SUBSTITUTION_MAX_BYTES >> 20, MAX_EXPANDED_BYTES >> 20);
    else if (error)
        text_add_string(&scanner->problem,
                        "write $VAR, ${VAR}, ${VAR:-default} or ${VAR:?message}, or $$ for a $");
    else
        text_add(&scanner->variable, text_string(&value), value.length);
    scanner->expanded_bytes += value.length;
}

/* Takes one character or, if the file is expanded, one reference. */
static void scan_piece(struct scanner *scanner)
{
    const char *at = scanner->at;
    bool expands = scanner->lookup && *at == '$' && !scanner->problem.length;
    size_t name_length = expands ? variable_name_length(at + 1) : 0;
    if (name_length || (expands && at[1] == '{')) {
        size_t length = name_length ? name_length + 1 : braced_length(at);
        AUTO_FREE char *reference =
            name_length ? xasprintf("${%.*s}", (int)name_length, at + 1) : xasprintf("%.*s", (int)length, at);
        fill_in(scanner, reference);
        scanner->at += length;
    } else {
        text_add(&scanner->variable, at, 1);
        scanner->at += expands && at[1] == '$' ? 2 : 1;
    }
}

static void scan_bare_value(struct scanner *scanner)
{
    size_t length = scanner->variable.length;
    while (!at_line_end(scanner) && !(*scanner->at == '#' && isblank((unsigned char)scanner->at[-1]))) {
        bool is_blank = isblank((unsigned char)*scanner->at);
        scan_piece(scanner);
        length = is_blank ? length : scanner->variable.length;
    }
    text_resize(&scanner->variable, length);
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
        } else if (quote == '"' && !escape) {
            scan_piece(scanner);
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

int dotenv_expand(const char *file, const struct text *contents, variable_lookup *lookup, void *context,
                  struct arena *arena, struct strings *out, struct diag *diag)
{
    const char *text = text_string(contents);
    *out = (struct strings){0};
    if (strlen(text) != contents->length) {
        diag_error(diag, (struct position){.file = file},
                   "the file has NUL bytes, as UTF-16 does; save it as UTF-8");
        return -EINVAL;
    }
    text += utf8_mark_length(text);

    struct scanner scanner = {
        .at = text, .line_start = text, .line = {file, 1, 1}, .lookup = lookup, .context = context};
    AUTO_ARRAY const char **variables = NULL;
    int error = 0;
    for (; *scanner.at; next_line(&scanner)) {
        skip_blanks(&scanner);
        if (at_line_end(&scanner) || *scanner.at == '#')
            continue;
        struct position problem_at;
        const char *problem = scan_variable(&scanner, &problem_at);
        if (!problem && scanner.problem.length) {
            problem = scanner.problem.bytes;
            problem_at = scanner.problem_at;
        }
        if (problem) {
            diag_error(diag, problem_at, "%s", problem);
            error = -EINVAL;
        } else {
            arrput(variables, arena_strdup(arena, scanner.variable.bytes));
        }
        if (!problem && lookup) {
            const char *variable = arrlast(variables), *equals = strchr(variable, '=');
            shputs(scanner.above,
                   ((struct assignment){arena_strndup(arena, variable, (size_t)(equals - variable)),
                                        equals + 1}));
        }
        text_release(&scanner.problem);
    }
    shfree(scanner.above);
    text_release(&scanner.variable);
    *out = strings_keep(variables_sort(variables), arena);
    return error;
}

int dotenv_parse(const char *file, const struct text *contents, struct arena *arena, struct strings *out,
                 struct diag *diag)
{
    return dotenv_expand(file, contents, NULL, NULL, arena, out, diag);
}
