#include "convert/export/definitions.h"

#include <fcntl.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/export/image_paths.h"
#include "spec/load.h"
#include "spec/scalars.h"
#include "spec/substitute.h"
#include "spec/variables.h"

/* Where a reference stands, which decides what it can see. */
enum place { IN_VALUE, IN_ENV, IN_SCRIPT };

struct mention {
    const char *name;
    struct position at;
    enum place place;
    bool has_default;
};

static const struct key *key_under(const struct key *key, const char *name)
{
    for (size_t i = 0; key->table && i < key->table->count; i++)
        if (strcmp(key->table->keys[i].name, name) == 0)
            return &key->table->keys[i];
    return key;
}

static bool is_relative_path(const struct key *key, const char *text)
{
    const char *dot = strrchr(text, '.');
    bool is_socket = key->type == KEY_LISTEN && (strchr(text, '/') || (dot && strcmp(dot, ".sock") == 0));
    return *text != '/' && (key->type == KEY_PATH || key->type == KEY_ENV_FILES || is_socket);
}

/* A copy in which each relative path has `way` before it. */
static struct value move_paths(struct definitions *definitions, const struct key *key, struct value value,
                               const char *way)
{
    struct arena *arena = definitions->arena;
    if (value.kind == VALUE_LIST) {
        struct value *items = ARENA_NEW(arena, struct value, value.count);
        for (uint32_t i = 0; i < value.count; i++)
            items[i] = move_paths(definitions, key, value.items[i], way);
        value.items = items;
    } else if (value.kind == VALUE_MAP) {
        struct pair *pairs = arena_copy(arena, value.pairs, value.count * sizeof *pairs);
        for (uint32_t i = 0; i < value.count; i++)
            pairs[i].value = move_paths(definitions, key_under(key, pairs[i].key.text), pairs[i].value, way);
        value.pairs = pairs;
    } else if (value.kind == VALUE_SCALAR && is_relative_path(key, value.text)) {
        if (strncmp(value.text, "${", 2) == 0 || !path_is_fixed(way))
            definitions->unmoved = arena_copy(arena, &value, sizeof value);
        else
            value.text = arena_printf(arena, "%s/%s", way, value.text);
        value.count = strlen(value.text);
    }
    return value;
}

/* The first document has the name too only if an overlay changes this included definition. */
static void add_definition(struct definitions *definitions, int entry, int file, const struct pair *pair)
{
    const struct spec *spec = definitions->spec;
    const struct pair *overlay = definitions->of_entry[entry];
    if (overlay) {
        const char *way = path_between(spec->files[file].folder, spec->folder, definitions->arena);
        const struct key service = {.type = KEY_MAP, .table = &service_table};
        struct value upper = move_paths(definitions, &service, overlay->value, way);
        struct pair merged = {pair->key, value_overlay(&pair->value, &upper, definitions->arena)};
        pair = arena_copy(definitions->arena, &merged, sizeof merged);
    }
    definitions->of_entry[entry] = pair;
    definitions->file_of[entry] = file;
}

struct definitions definitions_index(const struct export_source *source, struct arena *arena)
{
    const struct spec *spec = source->plan->spec;
    struct definitions definitions = {
        .spec = spec,
        .documents = source->documents,
        .defaults = ARENA_NEW(arena, const struct value *, arrlen(spec->files)),
        .of_entry = ARENA_NEW(arena, const struct pair *, spec->count),
        .file_of = ARENA_NEW(arena, int, spec->count),
        .arena = arena,
    };
    for (int file = 0; file < arrlen(spec->files); file++) {
        definitions.defaults[file] = value_find(source->documents[file], "defaults");
        for (int is_group = 0; is_group < 2; is_group++) {
            const struct value *map = value_find(source->documents[file], is_group ? "groups" : "services");
            for (uint32_t i = 0; map && map->kind == VALUE_MAP && i < map->count; i++) {
                int entry = spec_find(spec, map->pairs[i].key.text);
                if (entry != UNSET && !is_extension(&map->pairs[i], is_group ? &group_table : &service_table))
                    add_definition(&definitions, entry, file, &map->pairs[i]);
            }
        }
    }
    return definitions;
}

static const struct value *defaults_of(const struct definitions *definitions, int entry)
{
    return definitions->spec->entries[entry].service ? definitions->defaults[definitions->file_of[entry]]
                                                     : NULL;
}

const struct value *definitions_key(const struct definitions *definitions, int entry, const char *key)
{
    const struct value *own = value_find(&definitions->of_entry[entry]->value, key);
    return own ? own : value_find(defaults_of(definitions, entry), key);
}

const struct value *env_file_path(const struct value *item)
{
    return item->kind == VALUE_MAP ? value_find(item, "path") : item;
}

bool env_file_has(const struct value *item, const char *key, bool wanted)
{
    const struct value *value = value_find(item, key);
    int64_t found;
    return value && value->kind == VALUE_SCALAR && parse_boolean(value->text, &found) && found == wanted;
}

bool variable_is_builtin(const char *name)
{
    return strncmp(name, "COPPICE_", strlen("COPPICE_")) == 0;
}

static void scan_text(const struct value *value, enum place place, struct arena *arena,
                      struct mention **mentions)
{
    for (const char *at = strchr(value->text, '$'); at; at = strchr(at + 1, '$')) {
        bool has_braces = at[1] == '{';
        const char *name = at + 1 + has_braces;
        size_t length = variable_name_length(name);
        if (place != IN_SCRIPT && strncmp(at, "$${", 3) == 0)
            at += 2;
        else if (length && (has_braces || place == IN_SCRIPT || variable_is_builtin(name)))
            arrput(*mentions, ((struct mention){arena_strndup(arena, name, length), value->at, place,
                                                strncmp(name + length, ":-", 2) == 0}));
    }
}

static enum place place_of(const struct pair *pair)
{
    static const char *const commands[] = {"command", "stop_command", "exec", "on_failure"};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(pair->key.text, commands[i]) == 0 && pair->value.kind == VALUE_SCALAR)
            return IN_SCRIPT;
    return strcmp(pair->key.text, "env") == 0 ? IN_ENV : IN_VALUE;
}

static void scan(const struct value *value, enum place place, struct arena *arena, struct mention **mentions)
{
    if (value->kind == VALUE_SCALAR)
        scan_text(value, place, arena, mentions);
    for (uint32_t i = 0; value->kind == VALUE_LIST && i < value->count; i++)
        scan(&value->items[i], place, arena, mentions);
    for (uint32_t i = 0; value->kind == VALUE_MAP && i < value->count; i++)
        if (place == IN_ENV || !key_is_ignored(&value->pairs[i]))
            scan(&value->pairs[i].value, place == IN_ENV ? IN_ENV : place_of(&value->pairs[i]), arena,
                 mentions);
}

/* What `env`, the service's own or else that of `defaults`, sets the variable to; or NULL. */
static const struct value *find_in_env(const struct definitions *definitions, int entry, const char *name)
{
    const struct value *owners[] = {&definitions->of_entry[entry]->value, defaults_of(definitions, entry)};
    for (size_t o = 0; o < COUNT_OF(owners); o++) {
        const struct value *env = value_find(owners[o], "env"), *found = value_find(env, name);
        for (uint32_t i = 0; i < list_length(env) && env->kind != VALUE_MAP; i++)
            if (variable_compare(value_item(env, i)->text, name) == 0)
                found = value_item(env, i);
        if (found)
            return found;
    }
    return NULL;
}

static bool is_set_by_every_machine(struct mention mention)
{
    AUTO_FREE char *spaced = xasprintf(" %s ", mention.name);
    return strstr(" PATH HOME HOSTNAME ", spaced) ||
           (mention.place == IN_SCRIPT &&
            strstr(
                " PWD OLDPWD USER LOGNAME SHELL SHLVL TERM TMPDIR LANG IFS _ NOTIFY_SOCKET PYTHONUNBUFFERED ",
                spaced));
}

/* A dotenv file with `expand` reads variables as a shell does. */
static void scan_env_files(const struct definitions *definitions, int entry, struct mention **mentions)
{
    const struct value *list = definitions_key(definitions, entry, "env_file");
    for (size_t i = 0; i < list_length(list); i++) {
        if (!env_file_has(value_item(list, i), "expand", true))
            continue;
        struct value path = *env_file_path(value_item(list, i));
        const char *folder = definitions->spec->files[definitions->file_of[entry]].folder;
        AUTO_FREE char *whole = xasprintf("%s/%s", *path.text == '/' ? "" : folder, path.text);
        AUTO_TEXT struct text contents = {0};
        if (file_read(AT_FDCWD, whole, DOCUMENT_MAX_BYTES, &contents) == 0)
            scan_text(&(struct value){.at = path.at, .text = text_string(&contents)}, IN_SCRIPT,
                      definitions->arena, mentions);
    }
}

static struct mention *mentions_of(const struct definitions *definitions, int entry)
{
    struct mention *mentions = NULL;
    if (entry != UNSET) {
        scan(&definitions->of_entry[entry]->value, IN_VALUE, definitions->arena, &mentions);
        if (defaults_of(definitions, entry))
            scan(defaults_of(definitions, entry), IN_VALUE, definitions->arena, &mentions);
        scan_env_files(definitions, entry, &mentions);
        return mentions;
    }
    for (const struct key *key = file_table.keys; key < file_table.keys + file_table.count; key++) {
        const struct value *value = value_find(definitions->documents[0], key->name);
        if (value && key->type != KEY_ENTRIES && key->type != KEY_DEFAULTS)
            scan(value, place_of(&(struct pair){{.text = key->name}, *value}), definitions->arena, &mentions);
    }
    return mentions;
}

void definitions_add_variables(const struct definitions *definitions, int entry, struct variable **variables)
{
    AUTO_ARRAY struct mention *mentions = mentions_of(definitions, entry);
    EACH (mention, mentions) {
        bool is_set = getenv(mention.name) != NULL, is_script = mention.place == IN_SCRIPT;
        if (is_set_by_every_machine(mention) || (is_script && !is_set && !variable_is_builtin(mention.name)))
            continue;
        if (entry != UNSET && mention.place != IN_ENV && find_in_env(definitions, entry, mention.name))
            continue;
        if (shgeti(*variables, mention.name) < 0)
            shputs(*variables, ((struct variable){mention.name, mention.at, .is_set = is_set}));
        shgetp(*variables, mention.name)->is_implied = false;
        shgetp(*variables, mention.name)->is_required |= is_set && !is_script && !mention.has_default;
    }
}

static bool uses_outside_value(const struct definitions *definitions, int entry, const struct value *value,
                               enum place place)
{
    AUTO_ARRAY struct mention *mentions = NULL;
    scan(value, place, definitions->arena, &mentions);
    bool has_env_file = list_length(definitions_key(definitions, entry, "env_file")) > 0;
    EACH (mention, mentions) {
        const struct value *own = place == IN_ENV ? NULL : find_in_env(definitions, entry, mention.name);
        if (own ? uses_outside_value(definitions, entry, own, IN_ENV)
                : !variable_is_builtin(mention.name) &&
                      (getenv(mention.name) ||
                       variables_find(definitions->spec->files[definitions->file_of[entry]].dotenv,
                                      mention.name) ||
                       (has_env_file &&
                        variables_find(definitions->spec->entries[entry].service->env, mention.name))))
            return true;
    }
    return false;
}

bool definitions_uses_outside_value(const struct definitions *definitions, int entry,
                                    const struct value *value)
{
    return uses_outside_value(definitions, entry, value, IN_VALUE);
}
