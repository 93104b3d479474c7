/* The order of reading: every name, the top-level keys, each entry, and then the links between entries. */
#include "spec/load.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "spec/document.h"
#include "spec/endpoints.h"
#include "spec/env.h"
#include "spec/groups.h"
#include "spec/peers.h"
#include "spec/service.h"
#include "spec/table_reader.h"
#include "spec/variables.h"

/* Variables and `defaults` can expand a small file into huge definitions and countless errors. */
enum { MAX_BYTES_OF_DEFINITIONS = 512 << 20, MAX_ERRORS = 20 * DIAG_MAX_FINDINGS };

struct definition {
    const struct value *map;
    bool is_group;
};

struct loader {
    struct spec *spec;
    struct reader reader;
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
    spec->origin->defaults = ARENA_NEW(arena, const struct value *, service_table.count);
    spec->origin->ports = (struct port_index){.source = inputs_port_source(inputs), .read = read_ports};

    AUTO_ARRAY const char **environment = NULL;
    for (const char *const *variable = inputs_environment(inputs); *variable; variable++)
        if (strchr(*variable, '='))
            arrput(environment, arena_strdup(arena, *variable));
    spec->origin->environment = strings_keep(variables_sort(environment), arena);
    return spec;
}

/* An x- key is ignored, unless it has the required key and no anchor: then it is a name, such as x-ray. */
static bool is_extension(const struct pair *pair, const struct table *table)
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

static void add_entries(struct loader *loader, const struct value *map, const struct table *table)
{
    struct spec *spec = loader->spec;
    for (const struct pair *pair = map->pairs; pair && pair < map->pairs + map->count; pair++) {
        if (is_extension(pair, table))
            continue;
        check_name(&loader->reader, &pair->key);
        const char *name = arena_strdup(&spec->arena, pair->key.text);
        if (name_index_add(&spec->origin->names, name) != UNSET) {
            reader_error(&loader->reader, pair->key.at, "'%.100s' is the name of both a service and a group",
                         name);
            continue;
        }
        loader->definitions[spec->count] = (struct definition){&pair->value, table == &group_table};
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

static bool name_entries(struct loader *loader, const struct value *root)
{
    const struct value *services = map_under(root, "services"), *groups = map_under(root, "groups");
    for (size_t i = 0, count = 0; i < services->count; i++)
        if (!is_extension(&services->pairs[i], &service_table) && ++count > SPEC_MAX_SERVICES)
            return report_too_many(loader, services->pairs[i].key.at);

    size_t capacity = (size_t)services->count + groups->count;
    loader->spec->entries = ARENA_NEW(&loader->spec->arena, struct entry, capacity);
    loader->definitions = xcalloc(capacity, sizeof *loader->definitions);
    loader->reader.list_of_entry = xcalloc(capacity, sizeof *loader->reader.list_of_entry);
    for (size_t i = 0; i < root->count; i++) {
        const struct value *map = &root->pairs[i].value;
        if (map == services || map == groups)
            add_entries(loader, map, map == services ? &service_table : &group_table);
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
    spec->keeps_logs = !fields.logs.is_none;
    spec->log_max_size = fields.logs.max_size;
    spec->log_keep = fields.logs.keep;
    spec->on_failure = fields.on_failure;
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
static void keep_defaults(struct spec *spec)
{
    const struct value **defaults = spec->origin->defaults;
    for (size_t i = 0; i < service_table.count; i++)
        if (defaults[i] && spec->origin->sources) {
            struct value copy = value_copy(defaults[i], &spec->arena);
            defaults[i] = arena_copy(&spec->arena, &copy, sizeof copy);
        } else {
            defaults[i] = NULL;
        }
}

/* True if every entry was read, with or without errors. */
static bool read_document(struct loader *loader, const struct value *root)
{
    struct spec *spec = loader->spec;
    struct reader *reader = &loader->reader;
    spec->dotenv = read_dotenv(reader);
    if (!name_entries(loader, root))
        return false;
    read_top_level(loader, root);
    for (size_t i = 0; i < spec->count; i++)
        if (loader->definitions[i].is_group)
            read_group(reader, loader->definitions[i].map, &spec->entries[i]);
    read_defaults(reader, value_find(root, "defaults"));
    spec->origin->ports.services = value_find(root, "services");
    if (!read_services(loader))
        return false;
    spec->origin->ports.services = NULL;
    spec->has_automatic_ports = spec->origin->ports.chosen != NULL;

    link_groups(reader);
    for (struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        if (entry->service && !reader->error_count && is_small_enough(loader, entry->at))
            entry->service = peers_add(spec, entry, entry->service, &spec->arena);
    keep_defaults(spec);
    return true;
}

int spec_load(struct inputs *inputs, struct spec **out, struct diag *diag)
{
    size_t first_finding = arrlenu(diag->findings);
    struct spec *spec = spec_new(inputs);
    struct loader loader = {
        .spec = spec,
        .reader =
            {.spec = spec, .inputs = inputs, .arena = &spec->arena, .diag = diag, .scope.sees_dotenv = true},
    };
    AUTO(arena_release) struct arena document = {0};
    const struct value *root;
    int error = document_load_files(inputs, inputs_copy_files(inputs, &spec->arena), &document, &root, diag);
    if (root && read_document(&loader, root))
        *out = spec;
    else
        spec_free(spec);

    reader_release(&loader.reader);
    free(loader.definitions);
    diag_sort(diag, first_finding);
    return loader.reader.error_count ? -EINVAL : error;
}
