#include "convert/import/shell.h"

#include <ctype.h>
#include <string.h>

#include "convert/import/template_string.h"

#define SPACES " \t\r\n"
#define EXEC "exec "
#define OPERATORS ";&|<>"

struct word {
    struct text text, script; /* the script has all but `closed` */
    struct text closed;       /* since the last variable that the shell is to split */
    bool is_open;
};

static void word_release(struct word *word)
{
    text_release(&word->text);
    text_release(&word->script);
    text_release(&word->closed);
}

static void end_closed(struct model *model, struct word *word)
{
    if (word->closed.length || !word->is_open)
        text_add_string(&word->script, shell_quote(model, text_string(&word->closed)));
    text_resize(&word->closed, 0);
}

/* Returns the length of the reference at `at`. */
static size_t add_variable(struct model *model, struct word *word, const char *at, char quote)
{
    const char *end = at;
    const struct variable_reference variable = *template_string_next_variable(model, &end);
    const char *reference = arena_strndup(&model->arena, at, (size_t)(end - at));
    const char *value = template_string_expand(model, reference, 1);
    bool is_alone = !word->text.length && strchr(SPACES, *end);
    bool is_open = variable.name && !quote && (is_alone || strpbrk(value, SPACES));
    if (strpbrk(value, quote == '\'' ? "'"
                       : quote       ? "\"\\"
                       : is_open     ? "\"'\\*?[`()" OPERATORS
                                     : "\"'\\`()" OPERATORS))
        diag_warning(
            model->diag, variable.at,
            "the quotes and other signs in the value of '%s' may now give this command other arguments",
            variable.name);
    word->is_open |= is_open;
    if (is_open)
        end_closed(model, word);
    text_add_string(is_open ? &word->script : &word->closed, reference);
    text_add_string(&word->text, reference);
    return strlen(reference);
}

/* Reads a word, and returns what follows it; NULL if it is cut short. */
static const char *read_word(struct model *model, enum splitting splitting, const char *at, struct word *word)
{
    bool is_compose = splitting == SPLIT_AS_COMPOSE;
    char quote = 0, closer = 0; /* Compose keeps `…` and $(…) in one word, and does not run them */
    for (; *at && (quote || closer || !strchr(is_compose ? SPACES OPERATORS : SPACES, *at)); at++) {
        if (*at == quote || (!quote && !closer && (*at == '"' || *at == '\''))) {
            quote = quote ? 0 : *at;
            continue;
        }
        bool may_escape = !quote || (quote == '"' && (is_compose || at[1] == '"' || at[1] == '\\'));
        bool is_escape = *at == '\\' && may_escape;
        if (is_compose && !quote && (closer ? *at == closer : *at == '`' || *at == '('))
            closer = (char)(closer ? 0 : *at == '(' ? ')' : '`');
        if (is_escape && !*++at)
            return NULL;
        const char *meant = !is_escape || !is_compose ? at : *at == 'n' ? "\n" : *at == 't' ? "\t" : at;
        if (*at == REFERENCE_OPEN) {
            at += add_variable(model, word, at, (char)(quote ? quote : closer ? '"' : 0)) - 1;
        } else {
            text_add(&word->text, meant, 1);
            text_add(&word->closed, meant, 1);
        }
    }
    end_closed(model, word);
    return quote || closer ? NULL : at;
}

static bool is_operator(const char *typed)
{
    static const char *const operators[] = {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>", "2>&1"};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strcmp(typed, operators[i]) == 0)
            return true;
    return false;
}

struct command_line shell_split(struct model *model, enum splitting splitting, const char *template_string,
                                struct position at)
{
    struct command_line command = {0};
    AUTO_TEXT struct text script = {0};
    bool needs_script = false, is_cut = false;
    for (const char *start = template_string, *end; !is_cut && *(start += strspn(start, SPACES));
         start = end) {
        AUTO(word_release) struct word word = {0};
        end = read_word(model, splitting, start, &word);
        if (!end) {
            diag_error(model->diag, at, "this command ends inside quotes, or with a backslash");
            return (struct command_line){.script = ""};
        }
        AUTO_FREE char *typed = xasprintf("%.*s", (int)(end - start), start);
        is_cut = *end && strchr(OPERATORS, *end);
        if (is_cut)
            diag_warning(model->diag, at,
                         "Compose has no shell, and ends this command at '%c'; so does the import", *end);
        else if (is_operator(typed))
            diag_warning(model->diag, at, "no shell ran this command, so '%s' stays a plain argument", typed);
        if (!*typed || (*end == '>' && isdigit((unsigned char)*text_string(&word.text))) ||
            !model_count_work(model, 64))
            break;
        needs_script |= word.is_open;
        MODEL_ADD(model, command.argv, arena_strdup(&model->arena, text_string(&word.text)));
        text_printf(&script, "%s%s", script.length ? " " : EXEC, word.script.bytes);
    }
    return needs_script ? (struct command_line){.script = arena_strdup(&model->arena, script.bytes)}
                        : command;
}

const char *shell_quote(struct model *model, const char *word)
{
    const char *at = word;
    while (*at && (isalnum((unsigned char)*at) || strchr("_-./:=@,+%", *at)))
        at++;
    if (*word && !*at)
        return word;
    if (template_string_is_constant(word) && !strchr(word, '\''))
        return arena_printf(&model->arena, "'%s'", word);

    AUTO_TEXT struct text quoted = {0};
    for (at = word; *at; at++) {
        text_add_string(&quoted, strchr("\"\\`$", *at) ? "\\" : "");
        text_add(&quoted, at, 1);
    }
    return arena_printf(&model->arena, "\"%s\"", quoted.bytes);
}

const char *shell_quote_script(struct model *model, const char *script)
{
    AUTO_TEXT struct text quoted = {0};
    text_add_shell_quoted(&quoted, script);
    return arena_strdup(&model->arena, quoted.bytes);
}

const char *shell_words(struct model *model, const struct command_line *command)
{
    if (command->script)
        return command->script + strnlen(command->script, strlen(EXEC));
    AUTO_TEXT struct text words = {0};
    for (size_t i = 0; i < command->argv.count; i++)
        text_printf(&words, "%s%s", i ? " " : "", shell_quote(model, command->argv.items[i]));
    return arena_strdup(&model->arena, text_string(&words));
}

struct command_line shell_concatenate(struct model *model, struct command_line first,
                                      struct command_line second)
{
    if (!has_command(&first) || !has_command(&second))
        return has_command(&first) ? first : second;
    if (first.script || second.script)
        return (struct command_line){.script =
                                         arena_printf(&model->arena, EXEC "%s %s", shell_words(model, &first),
                                                      shell_words(model, &second))};
    for (size_t i = 0; i < second.argv.count; i++)
        MODEL_ADD(model, first.argv, second.argv.items[i]);
    return first;
}

/* A false positive costs only some quotes, so these tests are broad. */
static const char *const bash_signs[] = {
    "[[",      "<(",        ">(",        "<<<",        "&>",     "|&",       "$'",   "=(",    "+=",
    " == ",    "/dev/tcp/", "/dev/udp/", "pipefail",   "RANDOM", "$SECONDS", "$UID", "$EUID", "$HOSTNAME",
    "$OSTYPE", "$BASH",     "${BASH",    "PIPESTATUS", "${!",    "$[",       "++",   "**",    ";&",
};
static const char *const bash_commands[] = {
    "source ", "function ", "declare ", "typeset ", "let ",       "pushd ",    "popd",      "shopt ",
    "select ", "time ",     "disown",   "mapfile ", "readarray ", "coproc ",   "((",        "for ((",
    "echo -e", "echo -ne",  "read -",   "wait -n",  "exec -",     "printf -v", "kill -SIG", "kill -s SIG",
};

static bool starts_with_any(const char *at, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*at == *starts[i] && strncmp(at, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* {a,b}, {1..3}, ${NAME/a/b}, ${NAME:1} and their like. */
static bool is_bash_brace(const char *script, const char *brace)
{
    if (brace > script && brace[-1] == '$') {
        const char *sign = brace + 1;
        while (isalnum((unsigned char)*sign) || *sign == '_')
            sign++;
        return *sign == ':' ? !strchr("-=?+", sign[1]) : *sign && strchr("/^,[@", *sign);
    }
    size_t length = strcspn(brace + 1, SPACES "{}\"'") + 1;
    return brace[length] == '}' && (memchr(brace, ',', length) || memmem(brace, length, "..", 2));
}

bool shell_needs_bash(const struct model *model, const char *script)
{
    /* sh's echo reads escapes, and its trap knows no SIGTERM, only TERM. */
    if ((strstr(script, "echo") &&
         (strstr(script, "\\n") || strstr(script, "\\t") || strstr(script, "\\\\"))) ||
        (strstr(script, "trap ") && (strstr(script, " SIG") || strstr(script, " ERR"))))
        return true;
    for (const char *at = script; *at; at++) {
        const struct variable_reference *variable = template_string_next_variable(model, &(const char *){at});
        bool starts_word = at == script || strchr(SPACES ";&|(", at[-1]);
        if (starts_with_any(at, bash_signs, COUNT_OF(bash_signs)) ||
            (starts_word && (at == script || at[-1] != '(' || *at != '(') &&
             starts_with_any(at, bash_commands, COUNT_OF(bash_commands))) ||
            (*at == '{' && is_bash_brace(script, at)) ||
            (variable && (strpbrk(variable->sign, "/^,") || strcmp(variable->sign, ":") == 0)))
            return true;
    }
    return false;
}
