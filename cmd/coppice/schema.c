/* The JSON Schema, made from the tables that the loader reads by. It describes a file's shape; what joins one
 * key to another is left to `check`. */
#include "schema.h"
#include "base/event_kind.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>

#include "command.h"
#include "control/protocol.h"
#include "spec/keys.h"

#define SERVICE_KEYS "#/properties/services/anyOf/0/additionalProperties/properties/"
#define NUMBER "[0-9]*\\.?[0-9]+ *"
#define PORT "([0-9]+|[Aa][Uu][Tt][Oo])"
#define SOCKET "^(?!unix:|.*://)((.+:)?" PORT "$|.*/|.*\\.sock$)"
#define DURATION                                                                                             \
    "^(" NUMBER "[dD] *)?(" NUMBER "[hH] *)?(" NUMBER "[mM] *)?(" NUMBER "[sS] *)?(" NUMBER "[mM][sS])?$"

static json_t *reference(const char *name)
{
    return json_pack("{s:s+}", "$ref", "#/definitions/", name);
}

static json_t *matching(const char *pattern)
{
    return json_pack("{s:s, s:i, s:s}", "type", "string", "minLength", 1, "pattern", pattern);
}

static json_t *integer_within(int64_t min, int64_t max)
{
    return json_pack("{s:s, s:I, s:o*}", "type", "integer", "minimum", (json_int_t)min, "maximum",
                     max ? json_integer(max) : NULL);
}

static json_t *list_of(json_t *item, int min)
{
    return json_pack("{s:s, s:o, s:o*}", "type", "array", "items", item, "minItems",
                     min ? json_integer(min) : NULL);
}

/* JSON Schema has no flag for letter case. */
static void add_in_any_case(struct text *pattern, const char *word)
{
    for (; *word; word++)
        if (isalpha((unsigned char)*word))
            text_printf(pattern, "[%c%c]", toupper((unsigned char)*word), tolower((unsigned char)*word));
        else
            text_printf(pattern, "%s%c", *word == '+' ? "\\" : "", *word);
}

static json_t *any_case(const char *prefix, const json_t *words)
{
    AUTO_TEXT struct text pattern = {0};
    text_printf(&pattern, "^%s(", prefix);
    for (size_t i = 0; i < json_array_size(words); i++) {
        add_in_any_case(&pattern, json_string_value(json_array_get(words, i)));
        text_add_string(&pattern, i + 1 < json_array_size(words) ? "|" : ")$");
    }
    return matching(pattern.bytes);
}

static json_t *signal_schema(void)
{
    AUTO_JSON json_t *names = json_pack("[s]", "IO");
    for (int number = 1; number <= SIGRTMAX; number++)
        json_array_append_new(names, json_string(signal_format(number).text));
    return json_pack("{s:[o, o, o]}", "anyOf", integer_within(1, SIGRTMAX), reference("digits"),
                     any_case("([Ss][Ii][Gg])?", names));
}

static json_t *env_schema(void)
{
    json_t *item = json_pack("{s:[o, o]}", "anyOf", matching("^[^=]+="), reference("variable"));
    json_t *map = json_pack("{s:s, s:{s:s}, s:o}", "type", "object", "propertyNames", "pattern", "^[^=]+$",
                            "additionalProperties", reference("scalar"));
    return json_pack("{s:[o, o, o]}", "anyOf", map, list_of(json_incref(item), 0), item);
}

static json_t *table_schema(const struct table *table, const void *initial, bool is_defaults);

static json_t *entries_schema(const struct table *table)
{
    return json_pack("{s:s, s:{s:s, s:i, s:{s:s}}, s:{s:{}}, s:o}", "type", "object", "propertyNames",
                     "pattern", "^(x-.*|[A-Za-z0-9_][A-Za-z0-9_.-]*)$", "maxLength", SPEC_MAX_NAME, "not",
                     "const", "root", "patternProperties", "^x-", "additionalProperties",
                     table_schema(table, table->initial, false));
}

static json_t *rule_schema(void)
{
    json_t *schema = table_schema(&rule_table, rule_table.initial, false), *kinds = json_array();
    for (int kind = 0; kind < RULE_COUNT; kind++)
        json_array_append_new(kinds, json_pack("{s:[s]}", "required", rule_table.keys[kind].name));
    json_object_update_new(schema,
                           json_pack("{s:o, s:{s:[s]}}", "oneOf", kinds, "dependencies", "of", "max_impact"));
    return schema;
}

static json_t *hook_schema(void)
{
    json_t *schema = table_schema(&hook_table, hook_table.initial, false), *kinds = json_array();
    for (const struct event_traits *kind = event_kinds; kind->name; kind++)
        json_array_append_new(kinds, json_string(kind->name));
    json_t *kind = json_pack("{s:[{s:o}, o]}", "anyOf", "enum", kinds, reference("variable"));
    json_object_set_new(json_object_get(json_object_get(schema, "properties"), "events"), "anyOf",
                        json_pack("[o, o, {s:s}]", list_of(json_incref(kind), 1), kind, "type", "null"));
    return schema;
}

/* The forms that a value of the key's type can take, as an array. */
static json_t *type_forms(const struct key *key, const void *initial)
{
    switch (key->type) {
    case KEY_TEXT:
    case KEY_PATH:
    case KEY_PATTERN:
        return json_pack("[o]", reference(key->type != KEY_TEXT || key->min ? "text" : "scalar"));
    case KEY_ENV_FILES: {
        json_t *item = json_pack("{s:[o, o]}", "anyOf", reference("text"),
                                 table_schema(key->table, key->table->initial, false));
        return json_pack("[o, o]", list_of(json_incref(item), 0), item);
    }
    case KEY_NAMES:
        if (key->table)
            return json_pack("[o, o, {s:s, s:{s:[o, {s:s}]}}]", reference("text"),
                             list_of(reference("text"), 0), "type", "object", "additionalProperties", "anyOf",
                             table_schema(key->table, key->table->initial, false), "type", "null");
        return json_pack("[o, o]", reference("text"), list_of(reference("text"), 0));
    case KEY_PATHS:
    case KEY_LABELS:
        return json_pack("[o, o]", reference("text"), list_of(reference("text"), 0));
    case KEY_COMMAND:
        return json_pack("[o, o]", reference("text"), list_of(reference("scalar"), 1));
    case KEY_BOOLEAN:
        return json_pack("[o]", reference("boolean"));
    case KEY_INTEGER:
        return json_pack("[o, o]", integer_within(key->min, key->max),
                         key->min < 0 ? matching("^[-+]?[0-9]+$") : reference("digits"));
    case KEY_OCTAL: /* a reader of YAML may take 777 for decimal */
        return json_pack("[o, o]", integer_within(0, 777), matching("^(0o)?0*[0-7]{1,3}$"));
    case KEY_CORES:
        return json_pack("[{s:s, s:f, s:f}, o]", "type", "number", "minimum", (double)key->min / 1000,
                         "maximum", (double)key->max / 1000, matching("^" NUMBER "$"));
    case KEY_INTEGERS: {
        json_t *item = json_pack("{s:[o, o, o]}", "anyOf", integer_within(key->min, key->max),
                                 reference("digits"), reference("variable"));
        return json_pack("[o, o]", list_of(json_incref(item), 0), item);
    }
    case KEY_PORTS:
    case KEY_LISTEN: {
        json_t *item =
            json_pack("{s:[o, o, o]}", "anyOf", integer_within(1, LAST_PORT),
                      matching(key->type == KEY_PORTS ? "^" PORT "$" : SOCKET), reference("variable"));
        return json_pack("[o, {s:s, s:{s:s}, s:O}, o]", list_of(json_incref(item), 0), "type", "object",
                         "propertyNames", "pattern", "^[A-Za-z0-9_][A-Za-z0-9_.-]*$", "additionalProperties",
                         item, item);
    }
    case KEY_DURATION:
        return json_pack("[o, o*]", reference("duration"),
                         key->min ? NULL : json_pack("{s:[i, s]}", "enum", 0, "0"));
    case KEY_SECONDS:
        return json_pack("[{s:s, s:i}, o, o]", "type", "number", "exclusiveMinimum", 0,
                         matching("^" NUMBER "$"), reference("duration"));
    case KEY_SIZE:
        return json_pack("[o, o]", integer_within(key->min, 0), reference("size"));
    case KEY_SIGNAL:
        return json_pack("[o]", reference("signal"));
    case KEY_ENV:
        return json_pack("[o]", reference("env"));
    case KEY_ADDRESS:
        return json_pack("[o, o]", integer_within(1, UINT16_MAX), matching("^(([^:]*|\\[.+\\]):)?[0-9]+$"));
    case KEY_URL:
        return json_pack("[o]", matching("^[Hh][Tt][Tt][Pp]://[^/]"));
    case KEY_MAP:
        return json_pack("[o]", table_schema(key->table, initial, false));
    case KEY_DEFAULTS:
        return json_pack("[o]", table_schema(key->table, key->table->initial, true));
    case KEY_RULES:
        return json_pack("[o]", list_of(rule_schema(), 0));
    case KEY_HOOKS:
        return json_pack("[o]", list_of(hook_schema(), 0));
    case KEY_ENTRIES:
        return json_pack("[o]", entries_schema(key->table));
    default:
        return json_array();
    }
}

/* NULL where there is none, or where it depends on something else. */
static json_t *default_of(const struct key *key, const void *field)
{
    bool is_number = key->type == KEY_INTEGER || key->type == KEY_DURATION || key->type == KEY_SECONDS ||
                     key->type == KEY_SIZE || key->type == KEY_SIGNAL;
    if (!is_number && key->type != KEY_BOOLEAN && key->type != KEY_WORD)
        return NULL;
    int64_t value = key_fetch(key, field);
    for (size_t i = 0; i < key->words.count; i++)
        if (word_value(&key->words, i) == value)
            return json_string(key->words.names[i]);
    if (value < key->min)
        return NULL;
    switch (key->type) {
    case KEY_BOOLEAN:
        return json_boolean(value);
    case KEY_DURATION:
        return json_string(duration_format(value).text);
    case KEY_SIZE:
        return json_string(size_format((uint64_t)value).text);
    case KEY_SIGNAL:
        return json_string(signal_format((int)value).text);
    default:
        return json_integer(key->type == KEY_SECONDS ? value / 1000 : value);
    }
}

static json_t *key_schema(const struct key *key, const void *initial)
{
    const void *field = (const char *)initial + key->offset;
    json_t *forms = type_forms(key, field);
    if (key->plain) {
        AUTO_JSON json_t *plain_forms = type_forms(key->plain, field);
        json_array_extend(forms, plain_forms);
    }
    if (key->words.count) {
        json_t *words = json_array();
        for (size_t i = 0; i < key->words.count; i++)
            json_array_append_new(words, json_string(key->words.names[i]));
        json_array_append_new(forms, json_pack("{s:o}", "enum", words));
        json_array_append_new(forms, any_case("", words));
    }
    if (!key->table || key->words.count)
        json_array_append_new(forms, reference("variable"));
    if (!key->is_required)
        json_array_append_new(forms, json_pack("{s:s}", "type", "null"));
    return json_pack("{s:s, s:o*, s:o}", "description", key->help, "default", default_of(key, field), "anyOf",
                     forms);
}

static void append_under(json_t *object, const char *key, json_t *item)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

static json_t *with_key(const char *name, json_t *schema)
{
    return json_pack("{s:[s], s:{s:o}}", "required", name, "properties", name, schema);
}

static json_t *table_schema(const struct table *table, const void *initial, bool is_defaults)
{
    json_t *properties = json_object();
    json_t *schema = json_pack("{s:s, s:o, s:{s:{}}, s:b}", "type", "object", "properties", properties,
                               "patternProperties", "^x-", "additionalProperties", false);
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        if (is_defaults && key->never_default)
            continue;
        json_object_set_new(properties, key->name,
                            is_defaults ? json_pack("{s:s+}", "$ref", SERVICE_KEYS, key->name)
                                        : key_schema(key, initial));
        if (key->is_required)
            append_under(schema, "required", json_string(key->name));
        if (key->probe)
            append_under(schema, "oneOf", with_key(key->name, json_pack("{s:{s:s}}", "not", "type", "null")));
        if (key->type == KEY_ENTRIES)
            append_under(schema, "anyOf",
                         with_key(key->name, json_pack("{s:s, s:i}", "type", "object", "minProperties", 1)));
    }
    if (table == &file_table)
        append_under(schema, "anyOf", with_key("include", json_pack("{s:{s:s}}", "not", "type", "null")));
    return schema;
}

static json_t *definitions(void)
{
    AUTO_JSON json_t *booleans = json_pack("[s, s, s, s, s, s]", "true", "false", "yes", "no", "on", "off");
    json_t *all = json_object();
    json_object_set_new(all, "scalar",
                        json_pack("{s:[s, s, s, s]}", "type", "string", "number", "boolean", "null"));
    json_object_set_new(
        all, "text", json_pack("{s:[s, s, s], s:i}", "type", "string", "number", "boolean", "minLength", 1));
    json_object_set_new(all, "variable", matching("\\$\\{"));
    json_object_set_new(all, "digits", matching("^[0-9]+$"));
    json_object_set_new(all, "boolean",
                        json_pack("{s:[{s:s}, o]}", "anyOf", "type", "boolean", any_case("", booleans)));
    json_object_set_new(all, "duration", matching(DURATION));
    json_object_set_new(all, "size", matching("^([0-9]+|" NUMBER "([KkMmGgTt][Ii]?)?[Bb])$"));
    json_object_set_new(all, "signal", signal_schema());
    json_object_set_new(all, "env", env_schema());
    return all;
}

void schema_write(struct text *out)
{
    AUTO_JSON json_t *schema = json_pack("{s:s, s:s}", "$schema", "http://json-schema.org/draft-07/schema#",
                                         "title", "A coppice stack file");
    json_object_update_new(schema, table_schema(&file_table, file_table.initial, false));
    json_object_set_new(schema, "definitions", definitions());
    AUTO_FREE char *text = json_dumps(schema, JSON_INDENT(2));
    text_printf(out, "%s\n", text);
}

static int schema_run(const struct cli_args *cli)
{
    (void)cli;
    AUTO_TEXT struct text schema = {0};
    schema_write(&schema);
    fputs(schema.bytes, stdout);
    return EXIT_DONE;
}

const struct command command_schema = {
    .name = "schema",
    .summary = "Print the JSON Schema of the file, for editors",
    .section = SECTION_FILE,
    .common_flags = WITH_JSON,
    .run = schema_run,
};
