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

static const char *parse(struct model *model, const char *text, struct position at, int depth);

/* `inside` is what the braces hold. */
static const char *parse_braces(struct model *model, const char *inside, struct position at, int depth)
{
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
    return template_string_variable(
        model, (struct variable_reference){.name = arena_strndup(&model->arena, inside, name),
                                           .sign = arena_strndup(&model->arena, rest, sign),
                                           .operand = parse(model, rest + sign, at, depth + 1),
                                           .at = at});
}

static const char *parse(struct model *model, const char *text, struct position at, int depth)
{
    if (!strchr(text, '$'))
        return arena_strdup(&model->arena, text);
    AUTO_TEXT struct text template_string = {0};
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        text_add(&template_string, text, (size_t)(dollar - text));
        text = dollar + 1;
        size_t length = variable_name_length(text);
        if (length) {
            const char *name = arena_strndup(&model->arena, text, length);
            text_add_string(&template_string,
                            template_string_variable(
                                model, (struct variable_reference){.name = name, .at = at, .is_bare = true}));
            text += length;
        } else if (*text == '{') {
            const char *end = closing_brace(text + 1);
            if (!end) {
                diag_error(model->diag, at, "'${' is never closed; for a dollar, write $$");
                return "";
            }
            AUTO_FREE char *inside = xasprintf("%.*s", (int)(end - text - 1), text + 1);
            text_add_string(&template_string, parse_braces(model, inside, at, depth));
            text = end + 1;
        } else {
            text_add_string(&template_string, "$");
            text += *text == '$';
        }
    }
    text_add_string(&template_string, text);
    return arena_strdup(&model->arena, template_string.bytes);
}

const char *template_string_parse(struct model *model, const char *text, struct position at)
{
    return parse(model, text, at, 0);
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

static const char *value_now(struct model *model, const char *name)
{
    size_t length = strlen(name);
    for (const char *const *setting = model->request->environment; setting && *setting; setting++)
        if (strncmp(*setting, name, length) == 0 && (*setting)[length] == '=')
            return *setting + length + 1;
    return model_dotenv(model, name);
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
        const char *value = value_now(model, variable->name);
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
