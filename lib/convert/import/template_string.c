#include "convert/import/template_string.h"

#include <string.h>

#include "base/containers.h"
#include "base/utf8.h"
#include "spec/substitute.h"

enum { MAX_NESTING = 16 };

const char *template_string_literal(struct model *model, const char *bytes)
{
    AUTO_TEXT struct text valid = {0};
    utf8_add_valid(&valid, bytes, strlen(bytes));
    return arena_strdup(&model->arena, text_string(&valid));
}

const char *template_string_variable(struct model *model, struct variable_reference variable)
{
    if (!model_count_work(model, sizeof variable))
        return "";
    variable.sign = variable.sign ? variable.sign : "";
    variable.operand = variable.operand ? variable.operand : "";
    arrput(model->variables, variable);
    return arena_printf(&model->arena, "%c%td%c", REFERENCE_OPEN, arrlen(model->variables) - 1,
                        REFERENCE_CLOSE);
}

static const char *closing_brace(const char *text)
{
    for (size_t depth = 1; *text; text++) {
        depth += *text == '{';
        if (*text == '}' && --depth == 0)
            return text;
    }
    return NULL;
}

struct parser {
    struct model *model;
    struct variable_scope *scope;
    struct position at;
    bool warns; /* of the values that it copies */
};

/* What the reference gives if its variable has this value, or NULL for none. */
static const char *with_value(struct model *model, struct variable_reference variable, const char *value)
{
    bool is_set = value && (*variable.sign != ':' || *template_string_expand(model, value, 1));
    if (strpbrk(variable.sign, is_set ? "+" : "-="))
        return variable.operand;
    return is_set && model_count_work(model, strlen(value)) ? value : "";
}

static const char *resolve(const struct parser *parser, struct variable_reference variable)
{
    struct model *model = parser->model;
    const struct definition *defined = scope_find(parser->scope, variable.name);
    const char *value = defined ? defined->value : NULL, *seen = model_dotenv(model, variable.name),
               *outside = model_outside(model, variable.name);
    bool is_alike = value && seen ? strcmp(value, seen) == 0 : value == seen;
    if (outside && model->dotenv_wins && value)
        is_alike = strcmp(value, outside) == 0;
    else if (outside && (seen || !*outside || strchr(variable.sign, '+')))
        is_alike = true;
    if (is_alike || (variable.is_bare && model->dotenv_wins))
        return template_string_variable(model, variable);

    /* Unless coppice finds another value in `.env`, the copy is a default, over which the shell still wins.
     */
    bool is_default = !seen && !model->dotenv_wins && !strchr(variable.sign, '+');
    if (parser->warns && defined)
        diag_warning(model->diag, defined->at, "'%s' is copied into the stack file%s", variable.name,
                     is_default ? ", as a default" : ", and the shell cannot change it");
    const char *result = with_value(model, variable, value);
    variable.sign = ":-";
    variable.operand = result;
    return is_default ? template_string_variable(model, variable) : result;
}

static const char *parse(const struct parser *parser, const char *text, int depth);

/* `inside` is what the braces hold. */
static const char *parse_braces(const struct parser *parser, const char *inside, int depth)
{
    struct model *model = parser->model;
    struct position at = parser->at;
    size_t name = variable_name_length(inside);
    const char *rest = inside + name;
    size_t sign = *rest == ':' && rest[1] && strchr("-=?+", rest[1]) ? 2 : *rest != '\0';
    if (!name || (sign && !strchr(":-=?+#%/^,", *rest))) {
        diag_error(model->diag, at, "'${%.40s}' is not a variable; for a dollar, write $$", inside);
        return "";
    }
    if (depth == MAX_NESTING) {
        diag_error(model->diag, at, "variables are nested more than %d deep", MAX_NESTING);
        return "";
    }
    return resolve(parser, (struct variable_reference){.name = arena_strndup(&model->arena, inside, name),
                                                       .sign = arena_strndup(&model->arena, rest, sign),
                                                       .operand = parse(parser, rest + sign, depth + 1),
                                                       .at = at});
}

static const char *parse(const struct parser *parser, const char *text, int depth)
{
    struct model *model = parser->model;
    struct position at = parser->at;
    if (!strchr(text, '$'))
        return arena_strdup(&model->arena, text);
    AUTO_TEXT struct text template_string = {0};
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        text_add(&template_string, text, (size_t)(dollar - text));
        text = dollar + 1;
        size_t length = variable_name_length(text);
        if (length) {
            const char *name = arena_strndup(&model->arena, text, length);
            text_add_string(
                &template_string,
                resolve(parser, (struct variable_reference){
                                    .name = name, .sign = "", .operand = "", .at = at, .is_bare = true}));
            text += length;
        } else if (*text == '{') {
            const char *end = closing_brace(text + 1);
            if (!end) {
                diag_error(model->diag, at, "'${' is never closed; for a dollar, write $$");
                return "";
            }
            AUTO_FREE char *inside = xasprintf("%.*s", (int)(end - text - 1), text + 1);
            text_add_string(&template_string, parse_braces(parser, inside, depth));
            text = end + 1;
        } else {
            text_add_string(&template_string, "$");
            text += *text == '$';
        }
    }
    text_add_string(&template_string, text);
    return arena_strdup(&model->arena, text_string(&template_string));
}

const char *template_string_parse(struct model *model, const char *text, struct position at)
{
    return parse(&(struct parser){model, model_context_of(model, at.file).scope, at, true}, text, 0);
}

const char *template_string_parse_in(struct model *model, struct variable_scope *scope, const char *text,
                                     struct position at)
{
    return parse(&(struct parser){model, scope, at, false}, text, 0);
}

const char *template_string_passed_on(struct model *model, struct variable_scope *scope, const char *name,
                                      struct position at)
{
    const struct definition *defined = scope_find(scope, name);
    const char *seen = model_dotenv(model, name);
    if (!defined || (seen && strcmp(seen, defined->value) == 0))
        return NULL;
    if (name[variable_name_length(name)])
        return defined->value;
    return resolve(&(struct parser){model, scope, at, true},
                   (struct variable_reference){.name = name, .sign = "", .operand = "", .at = at});
}

const struct variable_reference *template_string_next_variable(const struct model *model, const char **cursor)
{
    if (**cursor != REFERENCE_OPEN)
        return NULL;
    char *close;
    size_t index = strtoul(*cursor + 1, &close, 10);
    *cursor = close + 1;
    return &model->variables[index];
}

bool template_string_is_constant(const char *template_string)
{
    return !strchr(template_string, REFERENCE_OPEN);
}

bool template_string_is_one_variable(const char *template_string)
{
    return *template_string == REFERENCE_OPEN && strchr(template_string, REFERENCE_CLOSE)[1] == '\0';
}

bool template_string_needs_arithmetic(const struct model *model, const char *template_string)
{
    while ((template_string = strchr(template_string, REFERENCE_OPEN))) {
        const struct variable_reference *variable = template_string_next_variable(model, &template_string);
        if (!variable->name && (variable->first != 1 || variable->width > 1))
            return true;
    }
    return false;
}

const char *template_string_with_default(struct model *model, const char *template_string,
                                         const char *fallback)
{
    if (!template_string_is_one_variable(template_string))
        return *template_string ? template_string : fallback;
    struct variable_reference variable =
        *template_string_next_variable(model, &(const char *){template_string});
    if (!variable.name || *variable.operand || strchr(variable.sign, '?'))
        return template_string;
    variable.sign = ":-";
    variable.operand = fallback;
    return template_string_variable(model, variable);
}

static void expand(struct model *model, const char *template_string, int instance, struct text *out)
{
    while (*template_string) {
        const struct variable_reference *variable = template_string_next_variable(model, &template_string);
        if (!variable) {
            text_add(out, template_string++, 1);
            continue;
        }
        if (!variable->name) {
            text_printf(out, "%0*d", variable->width, variable->first + instance - 1);
            continue;
        }
        const char *value = model_value_now(model, variable->name);
        bool is_set = value && (*value || *variable->sign != ':');
        if (strpbrk(variable->sign, is_set ? "+" : "-="))
            expand(model, variable->operand, instance, out);
        else if (is_set && model_count_work(model, strlen(value)))
            utf8_add_valid(out, value, strlen(value));
    }
}

const char *template_string_expand(struct model *model, const char *template_string, int instance)
{
    if (template_string_is_constant(template_string))
        return template_string;
    AUTO_TEXT struct text value = {0};
    expand(model, template_string, instance, &value);
    return arena_strdup(&model->arena, text_string(&value));
}

const char *template_string_freeze(struct model *model, const char *template_string, const char *key,
                                   struct position at)
{
    if (template_string_is_constant(template_string))
        return template_string;
    const char *value = template_string_expand(model, template_string, 1);
    if (*value)
        diag_warning(model->diag, at, "'%s' is fixed at its present value, '%s'", key, value);
    else
        diag_warning(model->diag, at, "'%s' is left out, since its variable is not set", key);
    return *value ? value : NULL;
}
