#include "spec/table_reader.h"

#include <string.h>

#include "base/suggest.h"
#include "spec/endpoints.h"
#include "spec/env.h"
#include "spec/probe.h"
#include "spec/scalars.h"
#include "spec/scope.h"

static const struct key *find_key(const struct table *table, const char *name)
{
    for (const struct key *key = table->keys; key < table->keys + table->count; key++)
        if (*key->name == *name && strcmp(key->name, name) == 0)
            return key;
    return NULL;
}

static bool is_foreign_name(const char *foreign_names, const char *typed)
{
    AUTO_FREE char *word = xasprintf(" %.100s ", typed);
    return foreign_names && strstr(foreign_names, word);
}

static const struct key *nearest_key(const struct table *table, const char *typed)
{
    struct suggestion nearest = {.typed = typed};
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        if (is_foreign_name(key->foreign_names, typed))
            return key;
        suggestion_offer(&nearest, key->name);
    }
    return nearest.best ? find_key(table, nearest.best) : NULL;
}

/* Returns the key that was probably meant, or NULL. */
static const struct key *report_unknown_key(struct reader *reader, const struct table *table,
                                            const char *what, const struct value *name)
{
    const struct key *meant = reader->diag->omitted ? NULL : nearest_key(table, name->text);
    const char *advice = reader_suggest(reader, meant ? meant->name : NULL);
    if (!meant && strchr(name->text, ':'))
        advice = "; a space must follow the colon";
    else if (!meant && is_foreign_name(table->foreign_names, name->text))
        advice = table->foreign_advice;
    else if (!meant && table == &file_table && find_key(&service_table, name->text))
        advice = "; it belongs in a service";
    bool says_more = meant && meant->foreign_advice && is_foreign_name(meant->foreign_names, name->text);
    reader_error(reader, name->at, "unknown key '%.100s' in %s%s%s", name->text, what, advice,
                 says_more ? meant->foreign_advice : "");
    return meant;
}

bool read_keys(struct reader *reader, const struct table *table, const struct value *owner,
               const struct value *map, bool is_defaults, const struct value **given)
{
    size_t error_count = reader->error_count;
    AUTO_FREE bool *is_mistyped = xcalloc(table->count, sizeof *is_mistyped);
    if (value_is_given(map) && map->kind != VALUE_MAP)
        return reader_error(reader, map->at, "'%.100s' must be a map with keys such as '%s', not %s",
                            owner->text, table->keys->name, value_describe_kind(map));

    for (size_t i = 0; value_is_given(map) && i < map->count; i++) {
        const struct value *name = &map->pairs[i].key;
        const struct key *key = find_key(table, name->text);
        if (key && is_defaults && key->never_default) {
            reader_error(reader, name->at, "'%s' cannot be in 'defaults'; share it through an anchor",
                         key->name);
        } else if (key) {
            given[key - table->keys] = &map->pairs[i].value;
        } else if (strncmp(name->text, "x-", 2) != 0) {
            key = report_unknown_key(reader, table, is_defaults ? "'defaults'" : table->what, name);
            if (key)
                is_mistyped[key - table->keys] = true;
        }
    }
    for (size_t i = 0; i < table->count && !is_defaults; i++)
        if (table->keys[i].is_required && !value_is_given(given[i]) && !is_mistyped[i])
            reader_error(reader, owner->at, "'%.100s' has no '%s'", owner->text, table->keys[i].name);
    return reader->error_count == error_count;
}

bool read_map(struct reader *reader, const struct table *table, const struct value *owner,
              const struct value *map, void *fields)
{
    AUTO_FREE const struct value **given = xcalloc(table->count, sizeof *given);
    bool is_good = read_keys(reader, table, owner, map, false, given);
    if (is_good && table->keys->probe)
        is_good = read_probe_kind(reader, table, map, given, fields);
    for (size_t i = 0; i < table->count; i++)
        is_good &= read_value(reader, &table->keys[i], given[i], fields);
    return is_good;
}

static bool read_string(struct reader *reader, const struct key *key, const struct value *value,
                        const char **out)
{
    const char *text = read_text(reader, key, value);
    if (text && !*text && key->min)
        return reader_mismatch(reader, key, value, text);
    if (text)
        *out = arena_strdup(reader->arena, text);
    return text;
}

typedef bool string_reader(struct reader *, const struct key *, const struct value *, const char **);

static bool read_strings(struct reader *reader, const struct key *key, const struct value *list,
                         string_reader *read_item, struct strings *out)
{
    size_t count = value_item_count(list);
    const char **items = count ? ARENA_NEW(reader->arena, const char *, count + 1) : NULL;
    bool is_good = true;
    for (size_t i = 0; i < count; i++)
        is_good &= read_item(reader, key, value_item(list, i), &items[i]);
    if (is_good)
        *out = (struct strings){items, count};
    return is_good;
}

static bool read_label(struct reader *reader, const struct key *key, const struct value *value,
                       const char **out)
{
    if (!read_string(reader, key, value, out))
        return false;
    return !strpbrk(*out, ", \t\n") ||
           reader_error(reader, value->at, "'%s' takes single words; write a list, as [a, b]", key->name);
}

static bool read_env_file_list(struct reader *reader, const struct key *key, const struct value *list,
                               struct env_files *out)
{
    struct env_files files = {ARENA_NEW(reader->arena, struct env_file_fields, value_item_count(list)),
                              value_item_count(list)};
    bool is_good = true;
    for (size_t i = 0; i < files.count; i++) {
        const struct value *item = value_item(list, i), owner = {.at = item->at, .text = key->name};
        files.items[i] = *(const struct env_file_fields *)key->table->initial;
        is_good &= item->kind == VALUE_MAP ? read_map(reader, key->table, &owner, item, &files.items[i])
                                           : read_path(reader, key, item, &files.items[i].path);
    }
    if (is_good)
        *out = files;
    return is_good;
}

static bool read_command(struct reader *reader, const struct key *key, const struct value *value,
                         struct command_line *out)
{
    bool is_script = value_is_scalar(value);
    if (is_script)
        out->script = arena_strdup(reader->arena, value->text);
    else if (!read_strings(reader, key, value, read_string, &out->argv))
        return false;

    const char *start = is_script ? out->script : out->argv.count ? out->argv.items[0] : "";
    if (!start[strspn(start, " \t\n")])
        return reader_error(reader, value->at, "'%s' is empty: it names no program", key->name);
    return !is_script || scope_check_script(reader, value);
}

static bool read_numbers(struct reader *reader, const struct key *key, const struct value *list,
                         struct numbers *out)
{
    struct numbers numbers = {ARENA_NEW(reader->arena, int, value_item_count(list)), 0};
    for (size_t i = 0; i < value_item_count(list); i++) {
        int64_t number;
        if (read_number(reader, key, value_item(list, i), &number))
            numbers.items[numbers.count++] = (int)number;
    }
    *out = numbers;
    return numbers.count == value_item_count(list);
}

static void report_unknown_name(struct reader *reader, const struct key *key, const struct value *value,
                                const char *name)
{
    struct suggestion nearest = {.typed = name};
    if (reader_may_suggest(reader, name, reader->spec->count))
        for (size_t i = 0; i < reader->spec->count; i++)
            if (reader->spec->entries[i].name != reader->scope.service)
                suggestion_offer(&nearest, reader->spec->entries[i].name);
    reader_error(reader, value->at, "'%s' names '%.100s', which is no service or group%s", key->name, name,
                 strchr(name, ',') ? "; write a list, as [a, b]" : reader_suggest(reader, nearest.best));
}

static bool read_no_restart(struct reader *reader, const struct key *key, const struct pair *pair)
{
    struct dependency_fields fields = *(const struct dependency_fields *)key->table->initial;
    read_map(reader, key->table, &pair->key, &pair->value, &fields);
    return !fields.restart;
}

static bool read_names(struct reader *reader, const struct key *key, const struct value *list,
                       struct references *out)
{
    size_t error_count = reader->error_count, number_uses = reader->uses.number;
    bool is_map = list->kind == VALUE_MAP && key->table;
    size_t count = is_map ? list->count : value_item_count(list);
    *out = (struct references){ARENA_NEW(reader->arena, struct reference, count), 0};
    reader->lists++;
    for (size_t i = 0; i < count; i++) {
        const struct value *item = is_map ? &list->pairs[i].key : value_item(list, i);
        bool no_restart = is_map && read_no_restart(reader, key, &list->pairs[i]);
        const char *name = read_text(reader, key, item);
        int target = name ? spec_find(reader->spec, name) : UNSET;
        if (name && target == UNSET) {
            report_unknown_name(reader, key, item, name);
        } else if (name && reader->list_of_entry[target] != reader->lists) {
            reader->list_of_entry[target] = reader->lists;
            out->items[out->count++] = (struct reference){target, no_restart, item->at};
        } else if (name && key->is_ordered) {
            reader_error(reader, item->at, "'%s' lists '%s' twice", key->name, name);
        }
    }
    if (reader->uses.number != number_uses)
        reader_error(reader, list->at, "'%s' must be the same for every instance", key->name);
    return reader->error_count == error_count;
}

static bool read_word_or_number(struct reader *reader, const struct key *key, const struct value *value,
                                void *field)
{
    int64_t number;
    if (!read_number(reader, key, value, &number))
        return false;
    key_store(key, field, number);
    return true;
}

/* YAML reads `~` and `null` as no value, but as a path or as the name of a service they are text. */
static bool is_null_meant_as_text(const struct reader *reader, const struct key *key,
                                  const struct value *value)
{
    if (key->type == KEY_PATH || key->type == KEY_PATHS || key->type == KEY_ENV_FILES || key->plain)
        return *value->text == '~';
    return key->type == KEY_NAMES && spec_find(reader->spec, value->text) != UNSET;
}

bool read_value(struct reader *reader, const struct key *key, const struct value *value, void *fields)
{
    if (!value || (value->kind == VALUE_NULL && !is_null_meant_as_text(reader, key, value)))
        return true;
    void *field = (char *)fields + key->offset;
    switch (key->type) {
    case KEY_TEXT:
        return read_string(reader, key, value, field);
    case KEY_PATH:
        return read_path(reader, key, value, field);
    case KEY_PATHS:
        return read_strings(reader, key, value, read_path, field);
    case KEY_LABELS:
        return read_strings(reader, key, value, read_label, field);
    case KEY_ENV_FILES:
        return read_env_file_list(reader, key, value, field);
    case KEY_INTEGERS:
        return read_numbers(reader, key, value, field);
    case KEY_PORTS:
    case KEY_LISTEN:
        return read_endpoints(reader, key, value, field);
    case KEY_COMMAND:
        return read_command(reader, key, value, field);
    case KEY_NAMES:
        return read_names(reader, key, value, field);
    case KEY_ENV:
        return read_env(reader, value, (struct strings){0}, (struct strings){0}, field);
    case KEY_ADDRESS:
        return read_address(reader, key, value, field);
    case KEY_URL:
        return read_url(reader, key, value, field);
    case KEY_PATTERN:
        return read_pattern(reader, key, value, field);
    case KEY_MAP:
        if (value->kind == VALUE_MAP)
            return read_map(reader, key->table, &(struct value){.at = value->at, .text = key->name}, value,
                            field);
        if (key->plain)
            return read_value(reader, key->plain, value, memset(field, 0, key->size));
        return read_word_or_number(reader, key, value, field);
    case KEY_RULES: /* see rules.h and event_hooks.h */
    case KEY_HOOKS:
        return value->kind == VALUE_LIST || reader_mismatch(reader, key, value, NULL);
    case KEY_DEFAULTS: /* load.c reads these, once it knows every name */
    case KEY_ENTRIES:
        return value->kind == VALUE_MAP || reader_mismatch(reader, key, value, NULL);
    default:
        return read_word_or_number(reader, key, value, field);
    }
}
