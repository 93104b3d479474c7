/* The order of reading: every file, every name, the top-level keys, each entry, and then the links between
 * entries. */
#include "spec/load.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "spec/document.h"
#include "spec/endpoints.h"
#include "spec/env.h"
#include "spec/event_hooks.h"
#include "spec/groups.h"
#include "spec/include.h"
#include "spec/peers.h"
#include "spec/rules.h"
#include "spec/service.h"
#include "spec/table_reader.h"
#include "spec/variables.h"

/* Variables and `defaults` can expand a small file into huge definitions and countless errors. */
enum { MAX_BYTES_OF_DEFINITIONS = 512 << 20, MAX_ERRORS = 20 * DIAG_MAX_FINDINGS };

struct loader {
    struct spec *spec;
    struct reader reader;
    struct arena documents;
    const struct value **roots;     /* by file */
    struct definition *definitions; /* by entry */
    size_t processes;               /* services and instances */
    size_t bytes_of_instances;
};

static struct spec *spec_new(const struct inputs *inputs)
{
    struct spec *spec = xcalloc(1, sizeof *spec);
    struct arena *arena = &spec->arena;
    spec->file = arena_strdup(arena, inputs_real_path(inputs));
    size_t length = (size_t)(strrchr(spec->file, '/') - spec->file);
    spec->folder = length ? arena_strndup(arena, spec->file, length) : "/";
    spec->origin = ARENA_NEW(arena, struct origin, 1);
    spec->origin->ports = (struct port_index){.source = inputs_port_source(inputs), .read = read_ports};
    AUTO_ARRAY const char **profiles = NULL;
    for (const char *const *profile = inputs_profiles(inputs); *profile; profile++)
        arrput(profiles, arena_strdup(arena, *profile));
    spec->profiles = strings_keep(strings_view(profiles), arena);

    AUTO_ARRAY const char **environment = NULL;
    for (const char *const *variable = inputs_environment(inputs); *variable; variable++)
        if (strchr(*variable, '='))
            arrput(environment, arena_strdup(arena, *variable));
    spec->origin->environment = strings_keep(variables_sort(environment), arena);
    return spec;
}

bool is_extension(const struct pair *pair, const struct table *table)
{
    return strncmp(pair->key.text, "x-", 2) == 0 &&
           (pair->value.defines_anchor || !value_find(&pair->value, table->keys->name));
}

static void check_name(struct reader *reader, const struct value *name)
{
    if (strcmp(name->text, "root") == 0)
        reader_error(reader, name->at, "the name 'root' is reserved for the top supervisor");
    else if (name->count > SPEC_MAX_NAME)
        reader_error(reader, name->at, "this name is longer than the limit of %d characters", SPEC_MAX_NAME);
    else if (!spec_is_name(name->text))
        reader_error(
            reader, name->at,
            "'%s' is not a valid name: use letters, digits and '_', and after the first also '.' and '-'",
            name->text);
}

/* The name is taken. That is right only if an overlay took it, to change this included definition. */
static void add_again(struct loader *loader, int index, const struct pair *pair, struct definition definition)
{
    struct entry *entry = &loader->spec->entries[index];
    struct definition *first = &loader->definitions[index];
    bool is_from_overlay = !first->file && entry->at.file != loader->spec->files->name;
    if (first->file == definition.file || (is_from_overlay && first->is_group != definition.is_group)) {
        reader_error(&loader->reader, pair->key.at, "'%.100s' is the name of both a service and a group",
                     entry->name);
    } else if (!is_from_overlay) {
        reader_error(&loader->reader, pair->key.at, "'%.100s' is defined in two files; the other is %s:%u",
                     entry->name, entry->at.file, entry->at.line);
    } else {
        struct value merged = value_overlay(definition.map, first->map, &loader->documents);
        definition.map = arena_copy(&loader->documents, &merged, sizeof merged);
        *first = definition;
        entry->at = pair->key.at;
    }
}

static void add_entries(struct loader *loader, int file, const struct value *map, const struct table *table)
{
    struct spec *spec = loader->spec;
    for (const struct pair *pair = map->pairs; pair && pair < map->pairs + map->count; pair++) {
        if (is_extension(pair, table))
            continue;
        check_name(&loader->reader, &pair->key);
        const char *name = arena_strdup(&spec->arena, pair->key.text);
        struct definition definition = {&pair->value, file, table == &group_table};
        int other = name_index_add(&spec->origin->names, name);
        if (other != UNSET) {
            add_again(loader, other, pair, definition);
            continue;
        }
        loader->definitions[spec->count] = definition;
        spec->entries[spec->count++] = (struct entry){.name = name, .at = pair->key.at, .parent = UNSET};
    }
}

static bool report_too_many(struct loader *loader, struct position at)
{
    return reader_error(&loader->reader, at, "the stack is past the limit of %d,000 services and instances",
                        SPEC_MAX_SERVICES / 1000);
}

static const struct value *map_under(const struct value *root, const char *key)
{
    static const struct value empty = {.kind = VALUE_MAP};
    const struct value *value = value_find(root, key);
    return value && value->kind == VALUE_MAP ? value : &empty;
}

static bool name_entries(struct loader *loader)
{
    size_t capacity = 0, count = 0;
    EACH (root, loader->roots) {
        const struct value *services = map_under(root, "services");
        for (size_t i = 0; i < services->count; i++)
            if (!is_extension(&services->pairs[i], &service_table) && ++count > SPEC_MAX_SERVICES)
                return report_too_many(loader, services->pairs[i].key.at);
        capacity += (size_t)services->count + map_under(root, "groups")->count;
    }
    loader->spec->entries = ARENA_NEW(&loader->spec->arena, struct entry, capacity);
    loader->definitions = xcalloc(capacity, sizeof *loader->definitions);
    loader->reader.list_of_entry = xcalloc(capacity, sizeof *loader->reader.list_of_entry);
    EACH (root, loader->roots) {
        const struct value *services = map_under(root, "services"), *groups = map_under(root, "groups");
        for (size_t i = 0; i < root->count; i++) {
            const struct value *map = &root->pairs[i].value;
            if (map == services || map == groups)
                add_entries(loader, (int)root_index, map, map == services ? &service_table : &group_table);
        }
    }
    return true;
}

/* Keeps `initial` <= `max` by moving the one that the file does not set. */
static void reconcile_backoff(struct reader *reader, const struct value *map, struct backoff *backoff)
{
    const struct value *initial = value_find(map, "initial"), *max = value_find(map, "max");
    if (backoff->initial <= backoff->max)
        return;
    if (!value_is_given(max))
        backoff->max = backoff->initial;
    else if (!value_is_given(initial))
        backoff->initial = backoff->max;
    else if (!reader->error_count)
        reader_error(reader, max->at, "'max' must be at least 'initial', which is %s",
                     duration_format(backoff->initial).text);
}

static void read_top_level(struct loader *loader, const struct value *root)
{
    struct spec *spec = loader->spec;
    struct reader *reader = &loader->reader;
    struct file_fields fields = *(const struct file_fields *)file_table.initial;
    if (read_map(reader, &file_table, NULL, root, &fields) && !spec->count)
        reader_error(reader, root->at, "the file has no services");
    reconcile_backoff(reader, value_find(value_find(root, "supervisor"), "backoff"),
                      &fields.supervisor.policy.backoff);

    spec->name = fields.name ? fields.name : spec->folder[1] ? basename(spec->folder) : "coppice";
    spec->policy = fields.supervisor.policy;
    spec->scope = fields.supervisor.scope;
    spec->scope_is_written = value_is_given(value_find(value_find(root, "supervisor"), "restart_scope"));
    spec->logs = fields.logs;
    spec->on_failure = fields.on_failure;
    read_event_hooks(reader, value_find(root, "on_event"), &spec->on_event);
}

/* An included file may also be a stack of its own, so it can have keys that only the first file decides. */
static void check_included_top_level(struct reader *reader, const struct value *root)
{
    struct file_fields unused = *(const struct file_fields *)file_table.initial;
    if (!read_map(reader, &file_table, NULL, root, &unused))
        return;
    for (const struct key *key = file_table.keys; key < file_table.keys + file_table.count; key++) {
        const struct value *value = value_find(root, key->name);
        bool is_read = key->type == KEY_ENTRIES || key->type == KEY_DEFAULTS || key->type == KEY_RULES ||
                       strcmp(key->name, "include") == 0;
        if (value_is_given(value) && !is_read && strcmp(key->name, "name") != 0)
            diag_note(reader->diag, value->at, "'%s' has no effect in an included file", key->name);
    }
}

static void show_observer(struct reader *reader, const struct table *table, const char *name,
                          const struct value *map)
{
    if (!reader->observer || reader->error_count)
        return;
    AUTO_FREE const struct value **given = xcalloc(table->count, sizeof *given);
    read_keys(reader, table, NULL, map, false, given);
    reader->observer->on_definition(reader->observer, reader, table, name, given);
}

static bool is_small_enough(struct loader *loader, struct position at)
{
    if (loader->spec->arena.total + loader->bytes_of_instances <= MAX_BYTES_OF_DEFINITIONS)
        return true;
    return reader_error(&loader->reader, at,
                        "the stack is past the limit of %d MiB, with its defaults and variables filled in",
                        MAX_BYTES_OF_DEFINITIONS >> 20);
}

/* For a service whose values depend on the instance: each is checked now, and the source is kept for later.
 */
static bool check_instances(struct loader *loader, const struct entry *entry, const struct value *map)
{
    struct reader *reader = &loader->reader;
    size_t error_count = reader->error_count;
    for (int number = 2; number <= entry->service->replicas && reader->error_count == error_count; number++) {
        AUTO(arena_release) struct arena scratch = {0};
        reader->arena = &scratch;
        read_instance(reader, entry, map, number);
        reader->arena = &loader->spec->arena;
        loader->bytes_of_instances += scratch.total - scratch.room;
        if (!is_small_enough(loader, entry->at))
            return false;
    }
    shputs(loader->spec->origin->sources,
           ((struct instance_source){entry->name, value_copy(map, reader->arena)}));
    return true;
}

static bool read_services(struct loader *loader)
{
    struct spec *spec = loader->spec;
    AUTO(service_cache_release) struct service_cache cache = service_cache_new(NULL);
    for (size_t i = 0; i < spec->count; i++) {
        if (loader->definitions[i].is_group)
            continue;
        struct entry *entry = &spec->entries[i];
        const struct value *map = loader->definitions[i].map;
        if (loader->reader.file != loader->definitions[i].file) { /* it has other defaults and another .env */
            loader->reader.file = loader->definitions[i].file;
            service_cache_release(&cache);
            cache = service_cache_new(NULL);
        }
        size_t error_count = loader->reader.error_count;
        bool instances_differ = read_service(&loader->reader, &cache, map, entry);

        spec->origin->has_ports |= entry->service->ports.count > 0;
        spec->has_listen |= entry->service->listen.count > 0;
        endpoints_claim(&loader->reader, entry);
        loader->processes += entry->service->replicas > 1 ? (size_t)entry->service->replicas : 1;
        if (loader->processes > SPEC_MAX_SERVICES)
            return report_too_many(loader, entry->at);
        if (instances_differ && loader->reader.error_count == error_count &&
            !check_instances(loader, entry, map))
            return false;
        if (loader->reader.error_count > MAX_ERRORS || !is_small_enough(loader, entry->at))
            return false;
    }
    return true;
}

/* Copies `defaults` out of the document, which is about to be freed, if instances will need them. */
static void keep_defaults(struct spec *spec, const struct value **defaults)
{
    for (size_t i = 0; i < service_table.count; i++)
        if (defaults[i] && spec->origin->sources) {
            struct value copy = value_copy(defaults[i], &spec->arena);
            defaults[i] = arena_copy(&spec->arena, &copy, sizeof copy);
        } else {
            defaults[i] = NULL;
        }
}

/* True if every entry was read, with or without errors. */
static bool read_document(struct loader *loader, const char *first_file, const struct value *root)
{
    struct spec *spec = loader->spec;
    struct reader *reader = &loader->reader;
    loader->roots = read_includes(reader, spec, first_file, root, &loader->documents);
    if (!loader->roots || !name_entries(loader))
        return false;
    read_top_level(loader, root);
    show_observer(reader, &file_table, NULL, root);
    for (size_t i = 0; i < spec->count; i++) {
        if (!loader->definitions[i].is_group)
            continue;
        reader->file = loader->definitions[i].file;
        read_group(reader, loader->definitions[i].map, &spec->entries[i]);
        show_observer(reader, &group_table, spec->entries[i].name, loader->definitions[i].map);
    }
    for (reader->file = 0; reader->file < arrlen(loader->roots); reader->file++) {
        if (reader->file) {
            check_included_top_level(reader, loader->roots[reader->file]);
            show_observer(reader, &file_table, NULL, loader->roots[reader->file]);
        }
        read_rules(reader, value_find(loader->roots[reader->file], "rules"), &spec->rules);
        read_defaults(reader, value_find(loader->roots[reader->file], "defaults"));
    }
    reader->file = 0;
    spec->origin->ports.definitions = loader->definitions;
    if (!read_services(loader))
        return false;
    spec->origin->ports.definitions = NULL;
    spec->has_automatic_ports = spec->origin->ports.chosen != NULL;

    link_groups(reader);
    for (struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        if (entry->service && !reader->error_count && is_small_enough(loader, entry->at))
            entry->service = peers_add(spec, entry, entry->service, &spec->arena);
    EACH (file, spec->files)
        keep_defaults(spec, file.defaults);
    return true;
}

int spec_load_observed(struct inputs *inputs, struct observer *observer, struct spec **out, struct diag *diag)
{
    size_t first_finding = arrlenu(diag->findings);
    struct spec *spec = spec_new(inputs);
    struct loader loader = {
        .spec = spec,
        .reader = {.spec = spec,
                   .inputs = inputs,
                   .arena = &spec->arena,
                   .diag = diag,
                   .observer = observer,
                   .scope.sees_dotenv = true},
    };
    const char *const *files = inputs_copy_files(inputs, &spec->arena);
    const struct value *root;
    int error = document_load_files(inputs, files, &loader.documents, &root, diag);
    if (root && read_document(&loader, files[0], root))
        *out = spec;
    else
        spec_free(spec);

    reader_release(&loader.reader);
    free(loader.definitions);
    arrfree(loader.roots);
    arena_release(&loader.documents);
    diag_sort(diag, first_finding);
    return loader.reader.error_count ? -EINVAL : error;
}

int spec_load(struct inputs *inputs, struct spec **out, struct diag *diag)
{
    return spec_load_observed(inputs, NULL, out, diag);
}
