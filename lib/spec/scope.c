#include "spec/scope.h"

#include <string.h>

#include "base/suggest.h"
#include "spec/peers.h"
#include "spec/port_variables.h"
#include "spec/substitute.h"
#include "spec/variables.h"

enum { LAYER_COUNT = 3 };

/* The highest first. */
static void list_layers(const struct reader *reader, struct strings layers[LAYER_COUNT])
{
    layers[0] = strings_view(reader->scope.env);
    layers[1] = reader->spec->origin->environment;
    layers[2] = reader->scope.sees_dotenv ? reader_file(reader)->dotenv : (struct strings){0};
}

const char *scope_get(const struct reader *reader, const char *name)
{
    struct strings layers[LAYER_COUNT];
    list_layers(reader, layers);
    const char *value = NULL;
    for (size_t i = 0; i < LAYER_COUNT && !value; i++)
        value = variables_get(layers[i], name);
    return value;
}

static bool names_peer(const char *name)
{
    return strncmp(name, PEER_PREFIX, strlen(PEER_PREFIX)) == 0;
}

static bool names_port(const char *name)
{
    return strncmp(name, PORT_PREFIX, strlen(PORT_PREFIX)) == 0;
}

static bool names_instance(const char *name)
{
    return strcmp(name, "COPPICE_REPLICA") == 0 || strcmp(name, "COPPICE_INSTANCE") == 0;
}

const char *scope_look_up(void *context, const char *name)
{
    struct reader *reader = context;
    const struct scope *scope = &reader->scope;
    reader->uses.variables++;
    bool names_service = strcmp(name, "COPPICE_SERVICE") == 0;
    reader->uses.identity += names_service || names_instance(name);
    if (scope->service && names_service)
        return scope->service;
    if (scope->number && names_instance(name)) {
        reader->uses.number++;
        text_resize(&reader->scratch, 0);
        if (strcmp(name, "COPPICE_INSTANCE") == 0)
            text_printf(&reader->scratch, "%s@", scope->service);
        text_printf(&reader->scratch, "%d", scope->number);
        return reader->scratch.bytes;
    }
    const char *port = names_port(name) ? port_look_up(reader, name) : NULL;
    const char *value = port ? port : scope_get(reader, name);
    return !value && names_peer(name) && peer_exists(reader->spec, name) ? PEER_LOCAL_HOST : value;
}

static bool report_unknown_peer(struct reader *reader, struct position at, const char *name)
{
    bool may_suggest = reader_may_suggest(reader, name + strlen(PEER_PREFIX), reader->spec->count);
    return reader_error(reader, at, "%.150s names no service or group%s", name,
                        reader_suggest(reader, may_suggest ? peer_nearest(reader->spec, name) : NULL));
}

static const char *nearest_variable(struct reader *reader, const char *name, struct arena *arena)
{
    struct strings layers[LAYER_COUNT];
    list_layers(reader, layers);
    struct suggestion nearest = {.typed = name};
    for (size_t i = 0; i < LAYER_COUNT && reader_may_suggest(reader, name, layers[i].count); i++)
        for (size_t j = 0; j < layers[i].count; j++)
            suggestion_offer(&nearest,
                             arena_strndup(arena, layers[i].items[j], strcspn(layers[i].items[j], "=")));
    return nearest.best;
}

static bool env_has(const struct value *env, const char *name)
{
    for (size_t i = 0; i < env_item_count(env); i++)
        if (value_is_scalar(env_item(env, i)) && variable_compare(env_item(env, i)->text, name) == 0)
            return true;
    return false;
}

static bool is_set_under_env(struct reader *reader, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reader->scope.env_keys); i++) {
        const struct value *env = reader->scope.env_keys[i];
        if (value_is_given(env) && reader_may_suggest(reader, "", env->count) && env_has(env, name))
            return true;
    }
    return false;
}

static void report_unset(struct reader *reader, struct position at, const char *name)
{
    if (names_peer(name)) {
        report_unknown_peer(reader, at, name);
    } else if (names_port(name) && !is_set_under_env(reader, name)) {
        port_report_unusable(reader, at, name);
    } else if (names_instance(name)) {
        reader_error(reader, at, "%s is set only for a service with 'replicas' or 'template'", name);
    } else if (!is_set_under_env(reader, name)) {
        AUTO(arena_release) struct arena arena = {0};
        const char *nearest = nearest_variable(reader, name, &arena);
        reader_error(reader, at, "the variable %.100s is not set%s", name,
                     nearest
                         ? reader_suggest(reader, nearest)
                         : arena_printf(&arena, "; set it, or give a default, as ${%.100s:-value}", name));
    } else if (reader->scope.in_env || !reader->error_count) { /* or else its own value had the error */
        reader_error(reader, at,
                     "the variable %.100s is not set here: values under 'env' see only .env, the environment "
                     "and 'env_file'",
                     name);
    }
}

const char *read_text(struct reader *reader, const struct key *key, const struct value *value)
{
    if (!value_is_scalar(value)) {
        reader_mismatch(reader, key, value, NULL);
        return NULL;
    }
    if (!memchr(value->text, '$', value->count) || !strstr(value->text, "${"))
        return value->text;
    if (reader->scope.skips_variables)
        return NULL;

    enum substitution_error error = substitute(value->text, scope_look_up, reader, &reader->substituted);
    const char *result = text_string(&reader->substituted);
    if (error == SUBSTITUTION_UNSET)
        report_unset(reader, value->at, result);
    else if (error == SUBSTITUTION_REQUIRED)
        reader_error(reader, value->at, "%.1000s", result);
    else if (error == SUBSTITUTION_TOO_LONG)
        reader_error(reader, value->at, "substitution takes this value past the limit of %d MiB",
                     SUBSTITUTION_MAX_BYTES >> 20);
    else if (error)
        reader_error(reader, value->at,
                     "cannot substitute '%s'; write ${VAR}, ${VAR:-default} or ${VAR:?message}, or $${ for a "
                     "literal ${",
                     result);
    return error ? NULL : result;
}

/* The shell expands a script's variables, and would silently make a mistyped one empty. */
bool scope_check_script(struct reader *reader, const struct value *script)
{
    bool is_good = true;
    for (const char *at = script->text; !reader->scope.skips_variables && (at = strchr(at, '$'));) {
        bool has_braces = *++at == '{';
        const char *start = at + has_braces, *end = start + variable_name_length(start);
        bool is_port = names_port(start) && port_variables_are_in_use(reader);
        if (!(names_peer(start) || is_port) || (has_braces && *end != '}'))
            continue;
        AUTO_FREE char *name = xasprintf("%.*s", (int)(end - start), start);
        if (!scope_look_up(reader, name))
            is_good = (is_port ? port_report_unusable : report_unknown_peer)(reader, script->at, name);
    }
    return is_good;
}
