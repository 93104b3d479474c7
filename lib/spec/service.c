#include "spec/service.h"

#include <string.h>

#include "base/containers.h"
#include "base/cron.h"
#include "base/zone.h"
#include "spec/endpoints.h"
#include "spec/env.h"
#include "spec/peers.h"
#include "spec/port_variables.h"
#include "spec/scope.h"
#include "spec/table_reader.h"
#include "spec/variables.h"

static const struct probe_spec simple_probes[] = {
    [PROBE_NONE] = {.kind = PROBE_NONE},
    [PROBE_NOTIFY] = {.kind = PROBE_NOTIFY},
    [PROBE_EXIT] = {.kind = PROBE_EXIT},
};

struct service_reader {
    struct reader *reader;
    struct service_cache *cache;
    const struct value **own; /* these three have an item for each key */
    bool *is_invalid, *is_refused;
    struct service_fields fields;
};

static void service_reader_release(struct service_reader *state)
{
    free(state->own);
    free(state->is_invalid);
    free(state->is_refused);
}

struct service_cache service_cache_new(const struct service *last)
{
    return (struct service_cache){.values = xcalloc(service_table.count, sizeof(void *)), .service = last};
}

void service_cache_release(struct service_cache *cache)
{
    free(cache->values);
}

static const struct value *value_of(const struct service_reader *state, size_t index)
{
    return state->own[index] ? state->own[index] : reader_file(state->reader)->defaults[index];
}

static void copy_field(size_t index, struct service_fields *to, const struct service_fields *from)
{
    const struct key *key = &service_table.keys[index];
    memcpy((char *)to + key->offset, (const char *)from + key->offset, key->size);
}

static void read_key(struct service_reader *state, size_t index)
{
    struct reader *reader = state->reader;
    struct service_cache *cache = state->cache;
    const struct value *value = value_of(state, index);
    if (!value)
        return;
    if (value->text && value->text == cache->values[index]) {
        copy_field(index, &state->fields, &cache->fields);
        return;
    }
    size_t variable_uses = reader->uses.variables;
    state->is_invalid[index] = !read_value(reader, &service_table.keys[index], value, &state->fields);
    if (!state->is_invalid[index] && reader->uses.variables == variable_uses) {
        cache->values[index] = value->text;
        copy_field(index, &cache->fields, &state->fields);
    }
}

static struct strings last_env(const struct service_cache *cache)
{
    return cache->service ? cache->service->env : (struct strings){0};
}

static struct strings read_default_env(struct service_reader *state, struct strings own)
{
    struct reader *reader = state->reader;
    struct service_cache *cache = state->cache;
    const struct value *value = reader_file(reader)->defaults[SERVICE_ENV];
    bool sees_only_dotenv = !arrlen(reader->scope.env) && reader->scope.sees_dotenv;
    if (!value_is_given(value) || cache->default_env_reuse == REUSE_ALWAYS ||
        (cache->default_env_reuse == REUSE_WITH_ONLY_DOTENV && sees_only_dotenv))
        return cache->default_env;

    struct uses before = reader->uses;
    bool is_good = read_env(reader, value, own, last_env(cache), &cache->default_env);
    cache->default_env_reuse = REUSE_NEVER;
    if (is_good && reader->uses.variables == before.variables)
        cache->default_env_reuse = REUSE_ALWAYS;
    else if (is_good && reader->uses.identity == before.identity && sees_only_dotenv)
        cache->default_env_reuse = REUSE_WITH_ONLY_DOTENV;
    return cache->default_env;
}

/* Values under `env` may use variables from these files. To avoid a circle, the paths may use only those
 * values of `env` that have no variable in them. */
static void read_env_files(struct service_reader *state)
{
    struct reader *reader = state->reader;
    const struct value *paths = value_of(state, SERVICE_ENV_FILE);
    if (!paths)
        return;
    AUTO(arena_release) struct arena scratch = {0};
    struct arena *arena = reader->arena;
    bool uses_variables = value_has_variables(paths);
    for (size_t i = COUNT_OF(reader->scope.env_keys); uses_variables && i--;) {
        struct strings literal = {0};
        reader->arena = &scratch;
        reader->scope.skips_variables = true;
        if (value_is_given(reader->scope.env_keys[i]))
            read_env(reader, reader->scope.env_keys[i], literal, literal, &literal);
        reader->arena = arena;
        reader->scope.skips_variables = false;
        variables_overlay(&reader->scope.env, literal);
    }
    read_key(state, SERVICE_ENV_FILE);
    ARRAY_CLEAR(reader->scope.env);
    for (size_t i = 0; i < state->fields.env_files.count; i++)
        read_env_file(reader, &state->fields.env_files.items[i], value_item(paths, i)->at);
}

static void add_variable(const char ***env, const char *variable)
{
    variables_overlay(env, (struct strings){&variable, 1});
}

static void read_environment(struct service_reader *state)
{
    struct reader *reader = state->reader;
    struct scope *scope = &reader->scope;
    ARRAY_CLEAR(scope->env);
    ARRAY_CLEAR(scope->ports);
    arena_release(&scope->arena);
    scope->env_keys[0] = state->own[SERVICE_ENV];
    scope->env_keys[1] = reader_file(reader)->defaults[SERVICE_ENV];
    scope->sees_dotenv = true;
    read_key(state, SERVICE_DOTENV);
    scope->sees_dotenv = state->fields.service.dotenv;
    read_env_files(state);

    if (state->own[SERVICE_ENV])
        read_key(state, SERVICE_ENV);
    struct strings own = state->fields.service.env;
    variables_overlay(&scope->env, read_default_env(state, own));
    variables_overlay(&scope->env, own);
    if (!scope_get(reader, "PYTHONUNBUFFERED"))
        add_variable(&scope->env, DEFAULT_UNBUFFERED);
    if (scope->number)
        add_variable(&scope->env, arena_printf(reader->arena, "COPPICE_REPLICA=%d", scope->number));

    struct strings env = strings_view(scope->env), last = last_env(state->cache);
    bool is_same = env.count == last.count &&
                   (!env.count || memcmp(env.items, last.items, env.count * sizeof *env.items) == 0);
    state->fields.service.env = is_same ? last : strings_keep(env, reader->arena);
}

/* Whether the key has an effect: it is given, and not as its default. */
static bool is_set(const struct service_reader *state, enum service_key index)
{
    const struct key *key = &service_table.keys[index];
    return value_of(state, index) &&
           memcmp((const char *)&state->fields + key->offset,
                  (const char *)service_table.initial + key->offset, key->size) != 0;
}

/* A key that does not apply is an error in a service, but from `defaults` it is just left out. */
static void refuse(struct service_reader *state, enum service_key index, const char *reason)
{
    if (!is_set(state, index))
        return;
    if (state->own[index])
        reader_error(state->reader, state->own[index]->at, "'%s' %s", service_table.keys[index].name, reason);
    state->is_refused[index] = true;
    copy_field(index, &state->fields, service_table.initial);
}

/* If two keys exclude each other and one comes from `defaults`, that one is dropped. */
static void refuse_together(struct service_reader *state, enum service_key index, enum service_key other,
                            const char *reason)
{
    if (is_set(state, index) && is_set(state, other))
        refuse(state, state->own[index] && !state->own[other] ? other : index, reason);
}

static bool is_periodic(const struct service_reader *state)
{
    return state->fields.periodic.every || state->fields.periodic.schedule;
}

static void check_calendar(struct service_reader *state)
{
    const struct periodic_spec *periodic = &state->fields.periodic;
    AUTO_TEXT struct text problem = {0};
    struct cron cron;
    if (periodic->schedule && !cron_parse(periodic->schedule, &cron, &problem))
        reader_error(state->reader, value_of(state, SERVICE_SCHEDULE)->at, "'%.100s' is no schedule: %s",
                     periodic->schedule, problem.bytes);
    if (periodic->timezone && !zone_exists(periodic->timezone))
        reader_error(state->reader, value_of(state, SERVICE_TIMEZONE)->at,
                     "the time zone '%.100s' is not in this machine's database (tzdata); names are such as "
                     "Europe/Paris and UTC",
                     periodic->timezone);
}

static void resolve_periodic(struct service_reader *state)
{
    static const struct {
        enum service_key key;
        const char *reason;
    } exclusions[] = {
        {SERVICE_READY, "periodic work is ready once it is scheduled"},
        {SERVICE_READY_TIMEOUT, "periodic work is ready once it is scheduled"},
        {SERVICE_HEALTH, "nothing runs between the periods"},
        {SERVICE_PID_FILE, "a run ends when its command exits"},
    };
    const struct periodic_spec *periodic = &state->fields.periodic;
    refuse_together(state, SERVICE_SCHEDULE, SERVICE_EVERY, "cannot go with 'every': each says when it runs");
    enum service_key key = periodic->schedule ? SERVICE_SCHEDULE : SERVICE_EVERY;
    for (size_t i = 0; i < COUNT_OF(exclusions) && is_periodic(state); i++) {
        AUTO_FREE char *reason =
            xasprintf("cannot go with '%s': %s", service_table.keys[key].name, exclusions[i].reason);
        refuse_together(state, exclusions[i].key, key, reason);
    }
    if (state->is_invalid[SERVICE_EVERY] || state->is_invalid[SERVICE_SCHEDULE])
        return;
    if (!periodic->every)
        refuse(state, SERVICE_FIRST_AFTER,
               periodic->schedule ? "cannot go with 'schedule', which says when the first run is"
                                  : "is only for periodic work; add 'every'");
    if (!periodic->schedule)
        refuse(state, SERVICE_TIMEZONE, "is only for a 'schedule'; to set the program's, put TZ in 'env'");
    if (!is_periodic(state))
        refuse(state, SERVICE_CATCH_UP, "is only for periodic work; add 'schedule' or 'every'");
    if (!is_periodic(state) && state->fields.ready.kind != PROBE_EXIT && !state->is_invalid[SERVICE_READY])
        refuse(state, SERVICE_RUN_TIMEOUT, "is only for a job or periodic work");
    check_calendar(state);
}

static void resolve_update(struct service_reader *state)
{
    struct service *service = &state->fields.service;
    enum probe_kind ready = state->fields.ready.kind;
    service->update.is_set = value_is_given(value_of(state, SERVICE_UPDATE));
    if (is_periodic(state))
        refuse(state, SERVICE_UPDATE, "is not for periodic work, which has no process between its runs");
    if (service->update.order != UPDATE_START_FIRST || state->is_invalid[SERVICE_READY])
        return;
    if (ready == PROBE_EXIT)
        refuse(state, SERVICE_UPDATE,
               "cannot have 'order: start_first' in a job, which would run twice at once");
    else if (service->pid_file)
        refuse(state, SERVICE_UPDATE,
               "cannot have 'order: start_first' with 'pid_file', which names only one process");
    else if (ready != PROBE_NOTIFY && ready != PROBE_LOG)
        refuse(state, SERVICE_UPDATE,
               "with 'order: start_first' needs 'ready: notify' or 'ready: {log: ...}', which the old "
               "process cannot answer for the new one");
}

static void resolve_conflicts(struct service_reader *state)
{
    static const char only_for_jobs[] = "is only for a job; add 'ready: exit'";
    struct service_fields *fields = &state->fields;

    refuse_together(state, SERVICE_REPLICAS, SERVICE_TEMPLATE,
                    "cannot go with 'template', whose instances come from 'coppice child start'");
    resolve_periodic(state);
    if (fields->ready.kind == PROBE_EXIT)
        refuse_together(state, SERVICE_HEALTH, SERVICE_READY,
                        "cannot go with 'ready: exit': a job has exited by the time it is ready");
    if (fields->ready.kind == PROBE_EXIT)
        refuse_together(state, SERVICE_PID_FILE, SERVICE_READY,
                        "cannot go with 'ready: exit': a job ends when its command exits");
    if (fields->entry.restart == RESTART_TEMPORARY)
        refuse_together(state, SERVICE_COOLDOWN, SERVICE_RESTART, COOLDOWN_WHEN_TEMPORARY);
    if (fields->ready.kind != PROBE_EXIT && !state->is_invalid[SERVICE_READY]) {
        refuse(state, SERVICE_CREATES, only_for_jobs);
        refuse(state, SERVICE_ALLOW_FAILURE, only_for_jobs);
    }
    resolve_update(state);
    if (fields->ready.kind == PROBE_EXIT && !value_is_given(value_of(state, SERVICE_RESTART)))
        fields->entry.restart = RESTART_TRANSIENT;
}

static const void *share_or_copy(struct arena *arena, const void *last, const void *part, size_t size)
{
    return last && memcmp(last, part, size) == 0 ? last : arena_copy(arena, part, size);
}

static const struct probe_spec *keep_probe(struct arena *arena, const struct probe_spec *last,
                                           const struct probe_spec *probe)
{
    return probe->kind < COUNT_OF(simple_probes) ? &simple_probes[probe->kind]
                                                 : share_or_copy(arena, last, probe, sizeof *probe);
}

static const struct service *keep_service(struct service_reader *state)
{
    struct arena *arena = state->reader->arena;
    struct service_fields *fields = &state->fields;
    struct service *service = &fields->service;
    const struct service *last = state->cache->service;
    service->ready = keep_probe(arena, last ? last->ready : NULL, &fields->ready);
    service->health = keep_probe(arena, last ? last->health : NULL, &fields->health);
    service->stop = share_or_copy(arena, last ? last->stop : NULL, &fields->stop, sizeof fields->stop);
    service->attributes =
        share_or_copy(arena, last ? last->attributes : NULL, &fields->attributes, sizeof fields->attributes);
    if (is_set(state, SERVICE_LIMITS))
        service->limits =
            share_or_copy(arena, last ? last->limits : NULL, &fields->limits, sizeof fields->limits);
    if (is_periodic(state))
        service->periodic =
            share_or_copy(arena, last ? last->periodic : NULL, &fields->periodic, sizeof fields->periodic);
    if (fields->watch.paths.count)
        service->watch =
            share_or_copy(arena, last ? last->watch : NULL, &fields->watch, sizeof fields->watch);
    if (is_set(state, SERVICE_LOGS))
        service->logs = share_or_copy(arena, last ? last->logs : NULL, &fields->logs, sizeof fields->logs);
    service->ready_is_written = value_is_given(value_of(state, SERVICE_READY));
    if (!service->dir)
        service->dir = reader_file(state->reader)->folder;
    service->file = state->reader->file;
    return state->cache->service = share_or_copy(arena, last, service, sizeof *service);
}

void service_to_fields(const struct entry *entry, const struct service *service,
                       struct service_fields *fields)
{
    const struct service_fields *initial = service_table.initial;
    *fields = (struct service_fields){
        .entry = *entry,
        .service = *service,
        .ready = *service->ready,
        .health = *service->health,
        .stop = *service->stop,
        .attributes = *service->attributes,
        .limits = service->limits ? *service->limits : initial->limits,
        .watch = service->watch ? *service->watch : initial->watch,
        .periodic = service->periodic ? *service->periodic : initial->periodic,
        .logs = service->logs ? *service->logs : initial->logs,
    };
}

static void read_fields(struct service_reader *state, int number, bool with_edges)
{
    state->reader->scope.number = number;
    memcpy(&state->fields, service_table.initial, sizeof state->fields);
    read_environment(state);
    for (size_t i = 0; i < service_table.count; i++) {
        bool is_environment = i == SERVICE_DOTENV || i == SERVICE_ENV_FILE || i == SERVICE_ENV;
        if (!is_environment && (with_edges || service_table.keys[i].type != KEY_NAMES))
            read_key(state, i);
    }
    resolve_conflicts(state);
    endpoints_complete(state->reader, &state->fields);
}

static void find_own_keys(struct service_reader *state, const struct entry *entry, const struct value *map)
{
    struct value owner = {.at = entry->at, .text = entry->name};
    state->own = xcalloc(service_table.count, sizeof *state->own);
    state->is_invalid = xcalloc(service_table.count, sizeof *state->is_invalid);
    state->is_refused = xcalloc(service_table.count, sizeof *state->is_refused);
    state->reader->scope.service = entry->name;
    read_keys(state->reader, &service_table, &owner, map, false, state->own);
    state->reader->scope.listen = state->own[SERVICE_LISTEN];
}

/* Their values may yet turn out to ask for none, as `template: false` does. */
static bool names_instances(const struct service_reader *state)
{
    return value_is_given(value_of(state, SERVICE_REPLICAS)) ||
           value_is_given(value_of(state, SERVICE_TEMPLATE));
}

static void show_observer(struct service_reader *state, const char *name)
{
    struct reader *reader = state->reader;
    AUTO_FREE const struct value **given = xcalloc(service_table.count, sizeof *given);
    for (size_t i = 0; i < service_table.count; i++)
        given[i] = state->is_refused[i] ? NULL : value_of(state, i);
    struct uses uses = reader->uses;
    ARRAY_CLEAR(reader->scope.env);
    reader->scope.keeps_ports = true;
    read_env_files(state);
    reader->scope.keeps_ports = false;
    reader->observer->env_files_vary = reader->uses.number != uses.number;
    reader->observer->on_definition(reader->observer, reader, &service_table, name, given);
    reader->uses = uses;
}

bool read_service(struct reader *reader, struct service_cache *cache, const struct value *map,
                  struct entry *entry)
{
    AUTO(service_reader_release) struct service_reader state = {.reader = reader, .cache = cache};
    find_own_keys(&state, entry, map);

    /* `replicas` may use `env`, which may use COPPICE_REPLICA. So read it as instance 1, and read it again if
     * it turns out to have no instances. */
    size_t number_uses = reader->uses.number;
    bool may_have_instances = names_instances(&state);
    read_fields(&state, may_have_instances, true);
    if (may_have_instances && !is_set(&state, SERVICE_REPLICAS) && !is_set(&state, SERVICE_TEMPLATE) &&
        !state.is_invalid[SERVICE_REPLICAS] && !state.is_invalid[SERVICE_TEMPLATE]) {
        number_uses = reader->uses.number;
        read_fields(&state, 0, true);
    }

    struct entry *fields = &state.fields.entry;
    fields->name = entry->name;
    fields->at = entry->at;
    fields->parent = entry->parent;
    fields->service = keep_service(&state);
    *entry = *fields;
    if (reader->observer && !reader->error_count)
        show_observer(&state, entry->name);
    return reader->uses.number != number_uses;
}

const struct service *read_instance(struct reader *reader, const struct entry *entry, const struct value *map,
                                    int number)
{
    AUTO(service_cache_release) struct service_cache cache = service_cache_new(entry->service);
    AUTO(service_reader_release) struct service_reader state = {.reader = reader, .cache = &cache};
    reader->file = entry->service->file;
    find_own_keys(&state, entry, map);
    read_fields(&state, number, false);
    return keep_service(&state);
}

struct service read_ports(struct reader *reader, const struct entry *entry, const struct value *map,
                          int number)
{
    AUTO(service_cache_release) struct service_cache cache = service_cache_new(NULL);
    AUTO(service_reader_release) struct service_reader state = {.reader = reader, .cache = &cache};
    find_own_keys(&state, entry, map);
    bool may_have_instances = names_instances(&state);
    reader->scope.number = number ? number : may_have_instances;
    memcpy(&state.fields, service_table.initial, sizeof state.fields);
    if (!reader->scope.skips_variables && (value_has_variables(value_of(&state, SERVICE_PORTS)) ||
                                           value_has_variables(state.own[SERVICE_LISTEN])))
        read_environment(&state);

    /* Their errors are reported when the service itself is read. */
    AUTO(diag_release) struct diag ignored = {0};
    struct diag *diag = reader->diag;
    size_t error_count = reader->error_count;
    reader->diag = &ignored;
    read_key(&state, SERVICE_PORTS);
    read_key(&state, SERVICE_LISTEN);
    reader->diag = diag;
    reader->error_count = error_count;
    return state.fields.service;
}

void read_defaults(struct reader *reader, const struct value *map)
{
    const struct value **defaults = reader_file(reader)->defaults;
    if (!map || map->kind != VALUE_MAP)
        return;
    read_keys(reader, &service_table, NULL, map, true, defaults);

    AUTO(arena_release) struct arena scratch = {0};
    struct arena *arena = reader->arena;
    struct service_fields fields = *(const struct service_fields *)service_table.initial;
    reader->arena = &scratch;
    reader->scope.skips_variables = true;
    for (size_t i = 0; i < service_table.count; i++)
        read_value(reader, &service_table.keys[i], defaults[i], &fields);
    reader->arena = arena;
    reader->scope.skips_variables = false;
}

static const struct instance_source *find_source(const struct spec *spec, const struct entry *entry)
{
    struct instance_source *sources = spec->origin->sources;
    return sources ? shgetp_null(sources, entry->name) : NULL;
}

bool service_varies_by_instance(const struct spec *spec, const struct entry *entry)
{
    return find_source(spec, entry);
}

const struct service *spec_instance(const struct spec *spec, const struct entry *entry, int number,
                                    struct arena *arena, struct diag *diag)
{
    const struct instance_source *source = find_source(spec, entry);
    if (!source) {
        const char *variable = arena_printf(arena, "COPPICE_REPLICA=%d", number);
        return service_with_variables(entry->service, (struct strings){&variable, 1}, arena);
    }
    AUTO(reader_release) struct reader reader = {.spec = spec, .arena = arena, .diag = diag};
    const struct service *service = read_instance(&reader, entry, &source->map, number);
    return reader.error_count ? NULL : peers_add(spec, entry, service, arena);
}

struct log_settings spec_logs(const struct spec *spec, const struct service *service)
{
    const struct log_settings *own = service ? service->logs : NULL;
    if (!own)
        return spec->logs;
    return (struct log_settings){
        .is_none = own->is_none,
        .keep = own->keep == UNSET ? spec->logs.keep : own->keep,
        .max_size = own->max_size == UNSET ? spec->logs.max_size : own->max_size,
        .max_age = own->max_age == UNSET ? spec->logs.max_age : own->max_age,
    };
}

const struct service *spec_plain_service(const struct spec *spec, struct strings argv, struct arena *arena)
{
    static const char *unbuffered[] = {DEFAULT_UNBUFFERED, NULL};
    const struct service_fields *initial = service_table.initial;
    struct service *service = arena_copy(arena, &initial->service, sizeof *service);
    service->command.argv = strings_keep(argv, arena);
    for (size_t i = 0; i < argv.count; i++)
        service->command.argv.items[i] = arena_strdup(arena, argv.items[i]);
    service->dir = spec->folder;
    service->ready = service->health = &simple_probes[PROBE_NONE];
    service->stop = &initial->stop;
    service->attributes = &initial->attributes;
    if (!variables_find(spec->origin->environment, *unbuffered) &&
        !variables_find(spec->files->dotenv, *unbuffered))
        service->env = (struct strings){unbuffered, 1};
    return service;
}

const struct service *service_with_command(const struct spec *spec, const struct entry *entry,
                                           const struct service *service, struct strings argv,
                                           struct arena *arena)
{
    struct service *copy = arena_copy(arena, service, sizeof *service);
    copy->command = (struct command_line){.argv = argv};
    return port_add_mentioned(spec, peers_add(spec, entry, copy, arena), argv, arena);
}
