/* It works from what is written and from the table of keys, so a new key needs nothing here. */
#include "convert/resolved.h"

#include <string.h>

#include "base/containers.h"
#include "base/utf8.h"
#include "spec/load.h"
#include "spec/scalars.h"
#include "spec/scope.h"
#include "spec/substitute.h"
#include "spec/variables.h"

struct resolver {
    struct observer observer;
    struct reader *reader;
    bool shows_secrets;
    json_t *stack;
    const char **env; /* a set: the service's `env`, resolved */
    struct arena arena;
};

static const char *masked(const struct resolver *resolver, const char *value)
{
    return resolver->shows_secrets ? value : RESOLVED_MASK;
}

static const char *look_up(void *context, const char *name)
{
    struct resolver *resolver = context;
    const char *own = variables_get(strings_view(resolver->env), name);
    if (own)
        return own;
    size_t number_uses = resolver->reader->uses.number;
    const char *value = scope_look_up(resolver->reader, name);
    bool is_builtin =
        value != scope_get(resolver->reader, name) || resolver->reader->uses.number != number_uses;
    bool varies =
        resolver->observer.env_files_vary && variables_find(strings_view(resolver->reader->scope.env), name);
    if (value && is_builtin && strcmp(name, "COPPICE_SERVICE") == 0)
        return value;
    if (value && (is_builtin || varies))
        return arena_printf(&resolver->arena, KEPT "{%s}", name);
    return value && *value ? masked(resolver, value) : value;
}

static const char *resolve_text(struct resolver *resolver, const struct value *value)
{
    AUTO_TEXT struct text result = {0};
    return substitute(value->text, look_up, resolver, &result)
               ? RESOLVED_MASK
               : arena_strdup(&resolver->arena, text_string(&result));
}

/* A string that substitution turns into this text. */
static json_t *escaped(const char *text)
{
    AUTO_TEXT struct text out = {0}, valid = {0};
    for (; *text; text++) {
        bool is_kept = *text == *KEPT && text[1] == '{';
        text_add_string(&out, *text == '$' && text[1] == '{' ? "$" : "");
        text_add(&out, is_kept ? "$" : text, 1);
    }
    utf8_add_valid(&valid, text_string(&out), out.length);
    return json_string(text_string(&valid));
}

static json_t *resolve_scalar(struct resolver *resolver, enum key_type type, const struct value *value)
{
    const char *text = resolve_text(resolver, value);
    bool is_path = type == KEY_PATH || type == KEY_PATHS || type == KEY_ENV_FILES ||
                   (type == KEY_LISTEN && strchr(text, '/'));
    bool starts_unknown = *text == *KEPT || strncmp(text, RESOLVED_MASK, strlen(RESOLVED_MASK)) == 0;
    if (is_path && !starts_unknown)
        return escaped(path_from_value(resolver->reader, value, text));
    int64_t number;
    bool is_numeric = type == KEY_INTEGER || type == KEY_INTEGERS || type == KEY_PORTS ||
                      type == KEY_LISTEN || type == KEY_ADDRESS || type == KEY_SECONDS;
    if (is_numeric && parse_integer(text, 0, INT32_MAX, &number))
        return json_integer(number);
    if (type == KEY_BOOLEAN && parse_boolean(text, &number))
        return json_boolean(number);
    return escaped(text);
}

static const struct key *key_under(const struct key *key, const char *name)
{
    for (size_t i = 0; key->table && i < key->table->count; i++)
        if (strcmp(key->table->keys[i].name, name) == 0)
            return &key->table->keys[i];
    return key;
}

static json_t *resolve(struct resolver *resolver, const struct key *key, const struct value *value)
{
    if (key->type == KEY_COMMAND && value->kind == VALUE_SCALAR)
        return json_string(value->text); /* its shell expands it */
    if (value_is_scalar(value))
        return resolve_scalar(resolver, key->type, value);
    json_t *result = value->kind == VALUE_LIST ? json_array() : json_object();
    for (size_t i = 0; i < value->count; i++) {
        if (value->kind == VALUE_LIST) {
            const struct value *item = &value->items[i];
            json_array_append_new(result, value_is_scalar(item) ? resolve_scalar(resolver, key->type, item)
                                                                : resolve(resolver, key, item));
            continue;
        }
        const struct pair *pair = &value->pairs[i];
        const struct key *inner = key_under(key, pair->key.text);
        bool is_known = inner != key;
        if (is_known ? value_is_given(&pair->value) : strncmp(pair->key.text, "x-", 2) != 0)
            json_object_set_new(result, pair->key.text,
                                value_is_given(&pair->value) ? resolve(resolver, inner, &pair->value)
                                                             : json_null());
    }
    return result;
}

static void add_variables(struct resolver *resolver, const struct value *env, const char ***variables)
{
    for (size_t i = 0; value_is_given(env) && i < env_item_count(env); i++) {
        const struct value *item = env_item(env, i);
        const char *variable = env->kind == VALUE_MAP
                                   ? arena_printf(&resolver->arena, "%s=%s", item->text,
                                                  resolve_text(resolver, &env->pairs[i].value))
                                   : resolve_text(resolver, item);
        arrput(*variables, strchr(variable, '=') ? variable : RESOLVED_MASK "=" RESOLVED_MASK);
    }
}

static void set_variables(struct resolver *resolver, json_t *env, struct strings variables, bool are_secret)
{
    for (size_t i = 0; i < variables.count; i++) {
        const char *variable = variables.items[i], *equals = strchr(variable, '=');
        json_object_setn_new(env, variable, (size_t)(equals - variable),
                             escaped(are_secret ? masked(resolver, equals + 1) : equals + 1));
    }
}

/* The dotenv files go into `env`, unless they differ between instances. */
static void resolve_environment(struct resolver *resolver, const struct value *const *given, json_t *service)
{
    const struct reader *reader = resolver->reader;
    const struct stack_file *file = reader_file(reader);
    const struct value *default_env = file->defaults[SERVICE_ENV];
    AUTO_ARRAY const char **variables = NULL;
    add_variables(resolver, default_env, &variables);
    if (given[SERVICE_ENV] != default_env)
        add_variables(resolver, given[SERVICE_ENV], &variables);

    AUTO(json_decrefp) json_t *env = json_object();
    struct strings own = variables_sort(variables), from_files = strings_view(reader->scope.env);
    for (size_t i = 0; reader->scope.sees_dotenv && i < file->dotenv.count; i++)
        if (!variables_find(from_files, file->dotenv.items[i]))
            set_variables(resolver, env, (struct strings){&file->dotenv.items[i], 1}, true);
    if (!resolver->observer.env_files_vary)
        set_variables(resolver, env, from_files, true);
    set_variables(resolver, env, own, false);
    if (json_object_size(env))
        json_object_set(service, "env", env);
    if (reader->spec->files->dotenv.count)
        json_object_set_new(service, "dotenv", json_false());
    variables_overlay(&resolver->env, own);
}

static bool is_folded_in(const struct resolver *resolver, const struct key *key)
{
    return key->type == KEY_ENTRIES || key->type == KEY_DEFAULTS || key->type == KEY_ENV ||
           strcmp(key->name, "include") == 0 || key == &service_table.keys[SERVICE_DOTENV] ||
           (key->type == KEY_ENV_FILES && !resolver->observer.env_files_vary);
}

/* Of the keys at the top of an included file that are not folded in, only these count. */
static void add_included_rules(struct resolver *resolver, const struct value *const *given)
{
    for (size_t i = 0; i < file_table.count; i++) {
        if (file_table.keys[i].type != KEY_RULES || !value_is_given(given[i]))
            continue;
        AUTO(json_decrefp) json_t *rules = resolve(resolver, &file_table.keys[i], given[i]);
        if (!json_object_get(resolver->stack, "rules"))
            json_object_set_new(resolver->stack, "rules", json_array());
        json_array_extend(json_object_get(resolver->stack, "rules"), rules);
    }
    arena_release(&resolver->arena);
}

static void on_definition(struct observer *observer, struct reader *reader, const struct table *table,
                          const char *name, const struct value *const *given)
{
    struct resolver *resolver = CONTAINER_OF(observer, struct resolver, observer);
    resolver->reader = reader;
    ARRAY_CLEAR(resolver->env);
    if (!name && reader->file) {
        add_included_rules(resolver, given);
        return;
    }
    AUTO(json_decrefp) json_t *definition = json_object(), *environment = json_object();
    if (table == &service_table)
        resolve_environment(resolver, given, environment);
    if (!name)
        json_object_set_new(definition, "name", escaped(reader->spec->name));
    for (size_t i = 0; i < table->count; i++)
        if (value_is_given(given[i]) && !is_folded_in(resolver, &table->keys[i]))
            json_object_set_new(definition, table->keys[i].name,
                                resolve(resolver, &table->keys[i], given[i]));
    if (table == &service_table && !json_object_get(definition, "dir"))
        json_object_set_new(definition, "dir", escaped(reader_file(reader)->folder));
    json_object_update(definition, environment);
    arena_release(&resolver->arena);

    const char *section = table == &service_table ? "services" : "groups";
    if (name && !json_object_get(resolver->stack, section))
        json_object_set_new(resolver->stack, section, json_object());
    if (name)
        json_object_set(json_object_get(resolver->stack, section), name, definition);
    else
        json_object_update(resolver->stack, definition);
}

json_t *resolved_stack(struct inputs *inputs, bool shows_secrets)
{
    struct resolver resolver = {
        .observer.on_definition = on_definition, .shows_secrets = shows_secrets, .stack = json_object()};
    AUTO(diag_release) struct diag diag = {0};
    struct spec *spec = NULL;
    int error = spec_load_observed(inputs, &resolver.observer, &spec, &diag);
    spec_free(spec);
    arrfree(resolver.env);
    if (error)
        json_decref(resolver.stack);
    return error ? NULL : resolver.stack;
}
