#include "convert/export/definitions.h"

#include <string.h>

#include "base/containers.h"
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

struct definitions definitions_index(const struct export_source *source, struct arena *arena)
{
    const struct spec *spec = source->plan->spec;
    struct definitions definitions = {spec, source->document, value_find(source->document, "defaults"),
                                      ARENA_NEW(arena, const struct pair *, spec->count), arena};
    static const char *const sections[] = {"services", "groups"};
    for (size_t s = 0; s < COUNT_OF(sections); s++) {
        const struct value *map = value_find(source->document, sections[s]);
        for (uint32_t i = 0; map && map->kind == VALUE_MAP && i < map->count; i++) {
            int entry = spec_find(spec, map->pairs[i].key.text);
            if (entry != UNSET)
                definitions.of_entry[entry] = &map->pairs[i];
        }
    }
    return definitions;
}

const struct value *definitions_key(const struct definitions *definitions, int entry, const char *key)
{
    const struct value *own = value_find(&definitions->of_entry[entry]->value, key);
    return own ? own : value_find(definitions->defaults, key);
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
        else if (length && (has_braces || place == IN_SCRIPT))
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
    const struct value *owners[] = {&definitions->of_entry[entry]->value, definitions->defaults};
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

static struct mention *mentions_of(const struct definitions *definitions, int entry)
{
    struct mention *mentions = NULL;
    if (entry != UNSET) {
        scan(&definitions->of_entry[entry]->value, IN_VALUE, definitions->arena, &mentions);
        if (definitions->defaults && definitions->spec->entries[entry].service)
            scan(definitions->defaults, IN_VALUE, definitions->arena, &mentions);
        return mentions;
    }
    static const char *const keys[] = {"name", "supervisor", "logs", "on_failure"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct value *value = value_find(definitions->document, keys[i]);
        if (value)
            scan(value, place_of(&(struct pair){{.text = keys[i]}, *value}), definitions->arena, &mentions);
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
                       variables_find(definitions->spec->files->dotenv, mention.name) ||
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
