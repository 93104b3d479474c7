#include "convert/import/render.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "spec/substitute.h"
#include "spec/variables.h"

static void warn_of_use(const struct renderer *renderer, const struct variable_reference *variable,
                        const char *change)
{
    diag_warning(renderer->model->diag, variable->at, "in '%s' of '%s', '%s' %s", renderer->key,
                 renderer->service ? renderer->service->name : "defaults", variable->name, change);
}

/* The old tool filled in its variables from the outside alone. */
static void warn_if_shadowed(struct renderer *renderer, const struct variable_reference *variable)
{
    struct model *model = renderer->model;
    if (model->values_saw_env || !renderer->service)
        return;
    const struct model_setting *own = renderer->in_env ? NULL : shget(renderer->env, variable->name);
    const char *inside = own && own->value ? template_string_expand(model, own->value, 1)
                                           : variables_get(renderer->service->file_variables, variable->name);
    const char *before = model_value_now(model, variable->name);
    if (!inside || (before && strcmp(inside, before) == 0))
        return;
    bool is_as_default =
        !before && (*variable->sign == ':' || !*variable->sign) && !strchr(variable->sign, '+') &&
        strcmp(inside,
               strpbrk(variable->sign, "-=") ? template_string_expand(model, variable->operand, 1) : "") == 0;
    if (!is_as_default)
        warn_of_use(renderer, variable, "came from outside; now it has the value that this service gives it");
}

static const char *dotenv_value(struct renderer *renderer, const struct variable_reference *variable)
{
    struct model *model = renderer->model;
    warn_if_shadowed(renderer, variable);
    const char *value = model_dotenv(model, variable->name);
    if (value && renderer->service && renderer->service->no_dotenv) {
        diag_warning(model->diag, variable->at, "'%s' no longer comes from .env, which is switched off here",
                     variable->name);
        return NULL;
    }

    return value;
}

bool render_needs_shell(const struct renderer *renderer, const char *template_string)
{
    if (renderer->service->replicas != 1 &&
        template_string_needs_arithmetic(renderer->model, template_string))
        return true;
    while ((template_string = strchr(template_string, REFERENCE_OPEN))) {
        const struct variable_reference *variable =
            template_string_next_variable(renderer->model, &template_string);
        if (strpbrk(variable->sign, "?+#%") || (strcmp(variable->sign, "-") == 0 && *variable->operand) ||
            render_needs_shell(renderer, variable->operand))
            return true;
    }
    return false;
}

static bool add_known_replica(struct renderer *renderer, const struct variable_reference *variable,
                              struct text *out)
{
    const struct model_service *service = renderer->service;
    int instance = !service ? 1 : service->instance ? service->instance : service->replicas == 1;
    if (instance)
        text_printf(out, "%0*d", variable->width, variable->first + instance - 1);
    return instance != 0;
}

/* `text` holds no variable. */
static void add_literal(struct text *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '{' && out->length && out->bytes[out->length - 1] == '$')
            text_add_string(out, "$");
        text_add(out, &text[i], 1);
    }
}

static void open_reference(struct text *out, const char *name)
{
    /* A dollar just before it would make an escape of it. */
    size_t dollars = 0;
    while (dollars < out->length && out->bytes[out->length - 1 - dollars] == '$')
        dollars++;
    if (dollars) {
        text_resize(out, out->length - dollars);
        text_add_string(out, "${COPPICE_DOLLAR:-");
        while (dollars--)
            text_add_string(out, "$");
        text_add_string(out, "}");
    }
    text_printf(out, "${%s", name);
}

static void add_value(struct renderer *renderer, const char *template_string, struct text *out);

static void add_reference(struct renderer *renderer, const char *reference, struct text *out)
{
    struct model *model = renderer->model;
    const struct variable_reference variable =
        *template_string_next_variable(model, &(const char *){reference});
    if (!variable.name) {
        if (!add_known_replica(renderer, &variable, out)) {
            open_reference(out, "COPPICE_REPLICA");
            text_add_string(out, "}");
        }
        return;
    }

    const char *sign = variable.sign, *known = dotenv_value(renderer, &variable);
    bool has_default = strpbrk(sign, "-="), is_required = strchr(sign, '?');
    if (strchr(sign, '+')) {
        const char *value = template_string_expand(model, reference, 1);
        diag_warning(model->diag, variable.at,
                     "coppice cannot say this use of '%s', which is fixed at its present value, '%s'",
                     variable.name, value);
        add_literal(out, value, strlen(value));
        return;
    }
    if (*sign && !has_default && !is_required)
        diag_warning(model->diag, variable.at, "'%s' is used whole: coppice has no '%s' in a variable",
                     variable.name, sign);
    if (has_default && *sign != ':' && *variable.operand)
        warn_of_use(renderer, &variable, "now has its default also when it is empty");

    open_reference(out, variable.name);
    if (is_required && known && *known) {
        text_add_string(out, ":?");
        add_value(renderer, variable.operand, out);
    } else if (has_default || !known) {
        size_t required = renderer->required.count;
        text_add_string(out, ":-");
        add_value(renderer, has_default ? variable.operand : "", out);
        /* What a default requires is required only where that default is used. */
        is_required |= renderer->required.count > required;
        renderer->required.count = required;
        if (is_required)
            MODEL_ADD(model, renderer->required, reference);
    }
    text_add_string(out, "}");
}

static void add_value(struct renderer *renderer, const char *template_string, struct text *out)
{
    for (const char *start; (start = strchr(template_string, REFERENCE_OPEN));) {
        add_literal(out, template_string, (size_t)(start - template_string));
        template_string = strchr(start, REFERENCE_CLOSE) + 1;
        add_reference(renderer,
                      arena_strndup(&renderer->model->arena, start, (size_t)(template_string - start)), out);
    }
    add_literal(out, template_string, strlen(template_string));
}

static const char *keep(struct model *model, const struct text *text)
{
    return model_count_work(model, text->length) ? arena_strdup(&model->arena, text_string(text)) : "";
}

const char *render_value(struct renderer *renderer, const char *template_string)
{
    AUTO_TEXT struct text out = {0};
    if (model_count_work(renderer->model, 1))
        add_value(renderer, template_string, &out);
    return keep(renderer->model, &out);
}

/* Where a shell is in a script, as far as variables care. */
struct shell_state {
    char quote; /* or '#' in a comment, or 0 */
    bool escaped, past_here_document;
};

static void pass_character(struct shell_state *state, const char *script, const char *at)
{
    bool was_escaped = state->escaped;
    state->escaped = false;
    if (state->quote == '#' || state->quote == '\'') {
        if (*at == (state->quote == '#' ? '\n' : '\''))
            state->quote = 0;
    } else if (was_escaped) {
        return;
    } else if (*at == '\\') {
        state->escaped = true;
    } else if (*at == '"') {
        state->quote = state->quote ? 0 : '"';
    } else if (!state->quote && (*at == '\'' || (*at == '#' && (at == script || strchr(" \t\n", at[-1]))))) {
        state->quote = *at;
    } else if (!state->quote && strncmp(at, "<<", 2) == 0) {
        state->past_here_document = true;
    }
}

static void add_shell_variable(struct renderer *renderer, const struct variable_reference *variable,
                               bool needs_braces, struct text *out)
{
    if (!variable->name) {
        if (add_known_replica(renderer, variable, out))
            return;
        int shift = variable->first - 1;
        AUTO_FREE char *number =
            shift ? xasprintf("$((COPPICE_REPLICA %c %d))", shift < 0 ? '-' : '+', abs(shift))
                  : xstrdup("${COPPICE_REPLICA}");
        if (variable->width > 1)
            text_printf(out, "$(printf %%0%dd %s)", variable->width, number);
        else
            text_add_string(out, number);
        return;
    }

    dotenv_value(renderer, variable);
    if (!needs_braces && !*variable->sign) {
        text_printf(out, "$%s", variable->name);
        return;
    }
    text_printf(out, "${%s%s", variable->name, variable->sign);
    for (const char *at = variable->operand; *at;) {
        const struct variable_reference *inner = template_string_next_variable(renderer->model, &at);
        if (inner)
            add_shell_variable(renderer, inner, true, out);
        else if (*at++ == '\'')
            text_add_string(out, "$(printf '\\047')"); /* no escape of it works both in quotes and out */
        else
            text_printf(out, "%s%c", strchr("\\\"`$}", at[-1]) ? "\\" : "", at[-1]);
    }
    text_add_string(out, "}");
}

static bool continues_name(char character)
{
    return variable_name_length((char[]){'_', character, '\0'}) == 2 || character == REFERENCE_OPEN;
}

const char *render_script(struct renderer *renderer, const char *template_string)
{
    struct model *model = renderer->model;
    AUTO_TEXT struct text out = {0};
    struct shell_state state = {0};
    for (const char *at = model_count_work(model, 1) ? template_string : ""; *at;) {
        const struct variable_reference *variable = template_string_next_variable(model, &at);
        if (!variable) {
            pass_character(&state, template_string, at);
            text_add(&out, at++, 1);
            continue;
        }
        if (!variable->name && add_known_replica(renderer, variable, &out))
            continue;
        if (state.past_here_document)
            diag_warning(model->diag, variable->at,
                         "the shell now fills in this script's variables; check those in its here-document");
        bool in_single_quotes = state.quote == '\'' && !state.past_here_document;
        if (in_single_quotes && out.bytes[out.length - 1] == '\'')
            out.bytes[out.length - 1] = '"';
        else if (in_single_quotes)
            text_add_string(&out, "'\"");
        add_shell_variable(renderer, variable, continues_name(*at), &out);
        if (in_single_quotes && *at == '\'') {
            text_add_string(&out, "\"");
            state.quote = 0;
            at++;
        } else if (in_single_quotes) {
            text_add_string(&out, "\"'");
        }
        state.escaped = false;
    }
    return keep(model, &out);
}
