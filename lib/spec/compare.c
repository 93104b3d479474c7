#include "spec/compare.h"

#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "spec/service.h"
#include "spec/variables.h"

struct comparison {
    const struct spec *old_spec, *new_spec;
    const struct table *table;
    bool *differs; /* for each key of the table; NULL until one does */
    struct spec_change change;
};

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_strings(const struct strings *a, const struct strings *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (!same_text(a->items[i], b->items[i]))
            return false;
    return a->count == b->count;
}

static bool same_numbers(const struct numbers *a, const struct numbers *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

static bool same_endpoints(const struct endpoints *a, const struct endpoints *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (a->items[i].port != b->items[i].port || !same_text(a->items[i].name, b->items[i].name) ||
            !same_text(a->items[i].address, b->items[i].address))
            return false;
    return a->count == b->count;
}

static bool same_command(const struct command_line *a, const struct command_line *b)
{
    return same_text(a->script, b->script) && same_strings(&a->argv, &b->argv);
}

static bool same_address(const struct probe_spec *a, const struct probe_spec *b)
{
    return a->kind == b->kind && a->port == b->port && same_text(a->host, b->host) &&
           same_text(a->target, b->target);
}

/* The target's name, and as its value whether the edge restarts, so that a list sorts as variables do. */
static const char **edge_words(const struct spec *spec, const struct references *list, struct arena *arena)
{
    const char **words = NULL;
    EACH_REFERENCE (edge, *list)
        arrput(words, arena_printf(arena, "%s=%d", spec->entries[edge->target].name, edge->no_restart));
    return words;
}

static bool same_edge(const struct comparison *comparison, struct reference old, struct reference new)
{
    return old.no_restart == new.no_restart &&same_text(comparison->old_spec->entries[old.target].name,
                                                        comparison->new_spec->entries[new.target].name);
}

static bool same_names(const struct comparison *comparison, const struct key *key,
                       const struct references *old, const struct references *new)
{
    if (old->count != new->count)
        return false;
    size_t same = 0;
    while (same < old->count && same_edge(comparison, old->items[same], new->items[same]))
        same++;
    if (same == old->count || key->is_ordered)
        return same == old->count;

    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **old_words = edge_words(comparison->old_spec, old, &arena),
                          **new_words = edge_words(comparison->new_spec, new, &arena);
    struct strings old_set = variables_sort(old_words), new_set = variables_sort(new_words);
    return same_strings(&old_set, &new_set);
}

/* When the stack moves to another folder, a path that still leads to the same place has not changed. */
static bool same_path(const struct comparison *comparison, const char *old, const char *new)
{
    if (same_text(old, new) || !old || !new ||
        same_text(comparison->old_spec->folder, comparison->new_spec->folder))
        return same_text(old, new);
    AUTO_FREE char *old_real = path_absolute(old), *new_real = path_absolute(new);
    return same_text(old_real, new_real);
}

/* `old_owner` and `new_owner` are the structs that the key's offset refers to. The switch has no default, so
 * that the compiler points out a new type. */
static bool same_value(const struct comparison *comparison, const struct key *key, const void *old_owner,
                       const void *new_owner)
{
    const void *old = (const char *)old_owner + key->offset, *new = (const char *)new_owner + key->offset;
    switch (key->type) {
    case KEY_PATH:
        return same_path(comparison, *(const char *const *)old, *(const char *const *)new);
    case KEY_TEXT:
    case KEY_PATTERN:
        return same_text(*(const char *const *)old, *(const char *const *)new);
    case KEY_PATHS:
    case KEY_LABELS:
    case KEY_ENV:
        return same_strings(old, new);
    case KEY_BOOLEAN:
    case KEY_WORD:
    case KEY_INTEGER:
    case KEY_OCTAL:
    case KEY_CORES:
    case KEY_DURATION:
    case KEY_SECONDS:
    case KEY_SIZE:
    case KEY_SIGNAL:
        return key_fetch(key, old) == key_fetch(key, new);
    case KEY_INTEGERS:
        return same_numbers(old, new);
    case KEY_PORTS:
    case KEY_LISTEN:
        return same_endpoints(old, new);
    case KEY_COMMAND:
        return same_command(old, new);
    case KEY_NAMES:
        return same_names(comparison, key, old, new);
    case KEY_ADDRESS:
    case KEY_URL:
        return same_address(old, new);
    case KEY_MAP:
        if (memcmp(old, new, key->size) == 0) /* the usual case: both are the default */
            return true;
        for (size_t i = 0; i < key->table->count; i++)
            if (!same_value(comparison, &key->table->keys[i], old, new))
                return false;
        return !key->words.count || key_fetch(key, old) == key_fetch(key, new);
    case KEY_ENV_FILES: /* the variables that result are compared */
    case KEY_DEFAULTS:  /* only at the top of the file */
    case KEY_RULES:
    case KEY_HOOKS:
    case KEY_ENTRIES:
        break;
    }
    return false;
}

static void record_key(struct comparison *comparison, size_t index, bool needs_restart)
{
    if (!comparison->differs)
        comparison->differs = xcalloc(comparison->table->count, sizeof *comparison->differs);
    comparison->differs[index] = true;
    comparison->change.needs_restart |= needs_restart;
}

static bool nested_key_restarts(const struct comparison *comparison, const struct key *map,
                                const char *old_owner, const char *new_owner)
{
    for (size_t i = 0; map->type == KEY_MAP && i < map->table->count; i++) {
        const struct key *key = &map->table->keys[i];
        if (key->on_change == CHANGE_RESTARTS_DESPITE_MAP &&
            !same_value(comparison, key, old_owner + map->offset, new_owner + map->offset))
            return true;
    }
    return false;
}

static void compare_keys(struct comparison *comparison, const void *old, const void *new)
{
    const struct table *table = comparison->table;
    for (size_t i = 0; i < table->count; i++) {
        const struct key *key = &table->keys[i];
        if (key->on_change == CHANGE_BY_ENVIRONMENT || same_value(comparison, key, old, new))
            continue;
        bool needs_restart =
            key->on_change == CHANGE_RESTARTS || nested_key_restarts(comparison, key, old, new);
        if (key->on_change == CHANGE_RESTARTS_IF_TOGGLED)
            needs_restart = same_value(comparison, key, old, table->initial) ||
                            same_value(comparison, key, new, table->initial);
        record_key(comparison, i, needs_restart);
    }
}

/* The K=V that the service gets from the files, or NULL. The loader adds PYTHONUNBUFFERED only if the
 * environment of `up` lacks it, which is no change to the service. */
static const char *resulting_variable(const struct spec *spec, const struct service *service,
                                      const char *name)
{
    const char *variable = variables_find(service->env, name);
    if (!variable)
        variable = variables_find(service_dotenv(spec, service), name);
    return !variable && variable_compare(name, DEFAULT_UNBUFFERED) == 0 ? DEFAULT_UNBUFFERED : variable;
}

/* Compares what results for each name in a layer of the environment, unless the layer is unchanged. */
static void compare_layer(struct comparison *comparison, const struct service *old, struct strings old_layer,
                          const struct service *new, struct strings new_layer)
{
    if (same_strings(&old_layer, &new_layer))
        return;
    struct spec_change *change = &comparison->change;
    AUTO_ARRAY const char **candidates = NULL, **names = NULL;
    variables_overlay(&candidates, old_layer);
    variables_overlay(&candidates, new_layer);
    EACH (variable, candidates) {
        if (variables_find(strings_view(change->variables), variable) ||
            same_text(resulting_variable(comparison->old_spec, old, variable),
                      resulting_variable(comparison->new_spec, new, variable)))
            continue;
        arrput(names, arena_strndup(&change->arena, variable, strcspn(variable, "=")));
        record_key(comparison, SERVICE_ENV, true);
    }
    variables_overlay(&change->variables, strings_view(names));
}

static void compare_services(struct comparison *comparison, const struct entry *old_entry,
                             const struct service *old, const struct entry *new_entry,
                             const struct service *new)
{
    struct service_fields old_fields, new_fields;
    service_to_fields(old_entry, old, &old_fields);
    service_to_fields(new_entry, new, &new_fields);
    compare_keys(comparison, &old_fields, &new_fields);
    if (old->update.is_set != new->update.is_set) /* `update: {}` differs in none of its keys */
        record_key(comparison, SERVICE_UPDATE, false);
    compare_layer(comparison, old, old->env, new, new->env);
    compare_layer(comparison, old, service_dotenv(comparison->old_spec, old), new,
                  service_dotenv(comparison->new_spec, new));
}

/* Instance 1 alone would miss a change from "80${COPPICE_REPLICA}" to "801", or in another's env_file. */
static void compare_other_instances(struct comparison *comparison, const struct entry *old_entry,
                                    const struct entry *new_entry)
{
    const struct service *old = old_entry->service, *new = new_entry->service;
    int in_both = old->replicas < new->replicas ? old->replicas : new->replicas;
    int last = old->is_template && new->is_template ? 2 : in_both;
    if (last < 2 || (!service_varies_by_instance(comparison->old_spec, old_entry) &&
                     !service_varies_by_instance(comparison->new_spec, new_entry)))
        return;
    for (int number = 2; number <= last; number++) {
        AUTO(arena_release) struct arena arena = {0};
        AUTO(diag_release) struct diag ignored = {0};
        old = spec_instance(comparison->old_spec, old_entry, number, &arena, &ignored);
        new = spec_instance(comparison->new_spec, new_entry, number, &arena, &ignored);
        if (old && new)
            compare_services(comparison, old_entry, old, new_entry, new);
        else if (old || new) /* replicas are checked on loading, so only a template's can be invalid */
            record_key(comparison, SERVICE_TEMPLATE, true);
    }
}

struct spec_change spec_compare(const struct spec *old_spec, const struct entry *old_entry,
                                const struct spec *new_spec, const struct entry *new_entry)
{
    struct comparison comparison = {
        .old_spec = old_spec,
        .new_spec = new_spec,
        .table = old_entry->service ? &service_table : &group_table,
    };
    if (old_entry->service && new_entry->service) {
        compare_services(&comparison, old_entry, old_entry->service, new_entry, new_entry->service);
        compare_other_instances(&comparison, old_entry, new_entry);
    } else if (old_entry->group && new_entry->group) {
        compare_keys(&comparison, &(struct group_fields){*old_entry, *old_entry->group},
                     &(struct group_fields){*new_entry, *new_entry->group});
    } else {
        comparison.change.needs_restart = true;
        arrput(comparison.change.keys, "command");
        arrput(comparison.change.keys, "children");
    }
    for (size_t i = 0; comparison.differs && i < comparison.table->count; i++)
        if (comparison.differs[i])
            arrput(comparison.change.keys, comparison.table->keys[i].name);
    free(comparison.differs);
    return comparison.change;
}

bool spec_same_health(const struct spec *old_spec, const struct service *old, const struct spec *new_spec,
                      const struct service *new)
{
    return same_value(&(struct comparison){.old_spec = old_spec, .new_spec = new_spec},
                      &service_table.keys[SERVICE_HEALTH], &(struct service_fields){.health = *old->health},
                      &(struct service_fields){.health = *new->health});
}

static struct file_fields settings_of(const struct spec *spec)
{
    return (struct file_fields){.name = spec->name,
                                .supervisor = {spec->policy, spec->scope},
                                .logs = spec->logs,
                                .on_failure = spec->on_failure};
}

/* Of two growing arrays of what `table` describes. */
static bool same_items(const struct comparison *comparison, const struct table *table, const void *old,
                       const void *new, size_t size)
{
    if (arrlenu(old) != arrlenu(new))
        return false;
    for (size_t at = 0; at < arrlenu(old) * size; at += size)
        for (size_t i = 0; i < table->count; i++)
            if (!same_value(comparison, &table->keys[i], (const char *)old + at, (const char *)new + at))
                return false;
    return true;
}

static bool same_setting(const struct comparison *comparison, const struct key *key)
{
    const struct spec *old = comparison->old_spec, *new = comparison->new_spec;
    if (key->type == KEY_RULES)
        return same_items(comparison, key->table, old->rules, new->rules, sizeof *old->rules);
    if (key->type == KEY_HOOKS)
        return same_items(comparison, key->table, old->on_event, new->on_event, sizeof *old->on_event);
    struct file_fields old_fields = settings_of(old), new_fields = settings_of(new);
    return key->type == KEY_ENTRIES || key->type == KEY_DEFAULTS ||
           same_value(comparison, key, &old_fields, &new_fields);
}

const char **spec_compare_settings(const struct spec *old, const struct spec *new)
{
    const char **keys = NULL;
    for (const struct key *key = file_table.keys; key < file_table.keys + file_table.count; key++)
        if (!same_setting(&(struct comparison){.old_spec = old, .new_spec = new}, key))
            arrput(keys, key->name);
    return keys;
}

void spec_change_release(struct spec_change *change)
{
    arrfree(change->keys);
    arrfree(change->variables);
    arena_release(&change->arena);
}

bool spec_change_has_key(const struct spec_change *change, const char *key)
{
    EACH (changed, change->keys)
        if (same_text(changed, key))
            return true;
    return false;
}
