#include "spec/service.h"

#include <string.h>

#include "base/containers.h"
#include "spec/env.h"
#include "spec/peers.h"
#include "spec/scope.h"
#include "spec/table_reader.h"
#include "spec/variables.h"

static const struct probe_spec simple_probes[] = {
    [PROBE_NONE] = {.kind = PROBE_NONE},
    [PROBE_NOTIFY] = {.kind = PROBE_NOTIFY},
    [PROBE_EXIT] = {.kind = PROBE_EXIT},
};

struct reading {
    struct reader *reader;
    struct service_memory *memory;
    const struct value **own; /* these two have an item for each key */
    bool *is_faulty;
    struct service_draft draft;
};

static void reading_release(struct reading *reading)
{
    free(reading->own);
    free(reading->is_faulty);
}

struct service_memory service_memory_new(const struct service *last)
{
    return (struct service_memory){.values = xcalloc(service_table.count, sizeof(void *)), .service = last};
}

void service_memory_release(struct service_memory *memory)
{
    free(memory->values);
}

static const struct value *value_of(const struct reading *reading, size_t index)
{
    return reading->own[index] ? reading->own[index] : reading->reader->spec->origin->defaults[index];
}

static void copy_field(size_t index, struct service_draft *to, const struct service_draft *from)
{
    const struct key *key = &service_table.keys[index];
    memcpy((char *)to + key->offset, (const char *)from + key->offset, key->size);
}

static void read_key(struct reading *reading, size_t index)
{
    struct reader *reader = reading->reader;
    struct service_memory *memory = reading->memory;
    const struct value *value = value_of(reading, index);
    if (!value)
        return;
    if (value->text && value->text == memory->values[index]) {
        copy_field(index, &reading->draft, &memory->draft);
        return;
    }
    size_t variable_uses = reader->uses.variables;
    reading->is_faulty[index] = !read_value(reader, &service_table.keys[index], value, &reading->draft);
    if (!reading->is_faulty[index] && reader->uses.variables == variable_uses) {
        memory->values[index] = value->text;
        copy_field(index, &memory->draft, &reading->draft);
    }
}

static struct strings last_env(const struct service_memory *memory)
{
    return memory->service ? memory->service->env : (struct strings){0};
}

static struct strings read_default_env(struct reading *reading, struct strings own)
{
    struct reader *reader = reading->reader;
    struct service_memory *memory = reading->memory;
    const struct value *value = reader->spec->origin->defaults[SERVICE_ENV];
    bool sees_the_usual = !arrlen(reader->scope.env) && reader->scope.sees_dotenv;
    if (!value_is_given(value) || memory->default_env_fits == FITS_ALL ||
        (memory->default_env_fits == FITS_THE_USUAL && sees_the_usual))
        return memory->default_env;

    struct uses before = reader->uses;
    bool is_good = read_env(reader, value, own, last_env(memory), &memory->default_env);
    memory->default_env_fits = FITS_NO_OTHER;
    if (is_good && reader->uses.variables == before.variables)
        memory->default_env_fits = FITS_ALL;
    else if (is_good && reader->uses.identity == before.identity && sees_the_usual)
        memory->default_env_fits = FITS_THE_USUAL;
    return memory->default_env;
}

/* `env` sees these files, so their paths can see only those of its values that use no variable. */
static void read_env_files(struct reading *reading)
{
    struct reader *reader = reading->reader;
    const struct value *paths = value_of(reading, SERVICE_ENV_FILE);
    if (!paths)
        return;
    AUTO(arena_release) struct arena scratch = {0};
    struct arena *arena = reader->arena;
    bool uses_variables = false;
    for (size_t i = 0; i < value_item_count(paths); i++)
        uses_variables |= value_is_scalar(value_item(paths, i)) && strstr(value_item(paths, i)->text, "${");
    for (size_t i = COUNT_OF(reader->scope.written); uses_variables && i--;) {
        struct strings literal = {0};
        reader->arena = &scratch;
        reader->scope.is_unknown = true;
        if (value_is_given(reader->scope.written[i]))
            read_env(reader, reader->scope.written[i], literal, literal, &literal);
        reader->arena = arena;
        reader->scope.is_unknown = false;
        variables_overlay(&reader->scope.env, literal);
    }
    read_key(reading, SERVICE_ENV_FILE);
    ARRAY_CLEAR(reader->scope.env);
    for (size_t i = 0; i < reading->draft.env_files.count; i++)
        read_env_file(reader, reading->draft.env_files.items[i], value_item(paths, i)->at);
}

static void add_variable(const char ***env, const char *variable)
{
    variables_overlay(env, (struct strings){&variable, 1});
}

static void read_environment(struct reading *reading)
{
    struct reader *reader = reading->reader;
    struct scope *scope = &reader->scope;
    ARRAY_CLEAR(scope->env);
    scope->written[0] = reading->own[SERVICE_ENV];
    scope->written[1] = reader->spec->origin->defaults[SERVICE_ENV];
    scope->sees_dotenv = true;
    read_key(reading, SERVICE_DOTENV);
    scope->sees_dotenv = reading->draft.service.dotenv;
    read_env_files(reading);

    if (reading->own[SERVICE_ENV])
        read_key(reading, SERVICE_ENV);
    struct strings own = reading->draft.service.env;
    variables_overlay(&scope->env, read_default_env(reading, own));
    variables_overlay(&scope->env, own);
    if (!scope_get(reader, "PYTHONUNBUFFERED"))
        add_variable(&scope->env, DEFAULT_UNBUFFERED);
    if (scope->number)
        add_variable(&scope->env, arena_printf(reader->arena, "COPPICE_REPLICA=%d", scope->number));

    struct strings env = strings_view(scope->env), last = last_env(reading->memory);
    bool is_same = env.count == last.count &&
                   (!env.count || memcmp(env.items, last.items, env.count * sizeof *env.items) == 0);
    reading->draft.service.env = is_same ? last : strings_keep(env, reader->arena);
}

/* Whether the key has an effect: it is given, and not as its default. */
static bool is_set(const struct reading *reading, enum service_key index)
{
    const struct key *key = &service_table.keys[index];
    return value_of(reading, index) &&
           memcmp((const char *)&reading->draft + key->offset,
                  (const char *)service_table.initial + key->offset, key->size) != 0;
}

/* A key that does not apply is a fault in a service, but from `defaults` it is just left out. */
static void refuse(struct reading *reading, enum service_key index, const char *reason)
{
    if (!is_set(reading, index))
        return;
    if (reading->own[index])
        reader_fault(reading->reader, reading->own[index]->at, "'%s' %s", service_table.keys[index].name,
                     reason);
    copy_field(index, &reading->draft, service_table.initial);
}

/* Of two keys that exclude each other, the one from `defaults` gives way. */
static void refuse_together(struct reading *reading, enum service_key index, enum service_key other,
                            const char *reason)
{
    if (is_set(reading, index) && is_set(reading, other))
        refuse(reading, reading->own[index] && !reading->own[other] ? other : index, reason);
}

static void settle_conflicts(struct reading *reading)
{
    static const char periodic[] = "cannot go with 'every': periodic work is ready once it is scheduled";
    static const char only_for_jobs[] = "is only for a job; add 'ready: exit'";
    struct service_draft *draft = &reading->draft;

    refuse_together(reading, SERVICE_REPLICAS, SERVICE_TEMPLATE,
                    "cannot go with 'template', whose instances come from 'coppice child start'");
    refuse_together(reading, SERVICE_READY, SERVICE_EVERY, periodic);
    refuse_together(reading, SERVICE_READY_TIMEOUT, SERVICE_EVERY, periodic);
    refuse_together(reading, SERVICE_HEALTH, SERVICE_EVERY,
                    "cannot go with 'every': nothing runs between the periods");
    if (draft->ready.kind == PROBE_EXIT)
        refuse_together(reading, SERVICE_HEALTH, SERVICE_READY,
                        "cannot go with 'ready: exit': a job has exited by the time it is ready");
    if (draft->entry.restart == RESTART_TEMPORARY)
        refuse_together(reading, SERVICE_COOLDOWN, SERVICE_RESTART, COOLDOWN_WHEN_TEMPORARY);
    if (!draft->service.every && !reading->is_faulty[SERVICE_EVERY])
        refuse(reading, SERVICE_FIRST_AFTER, "is only for periodic work; add 'every'");
    if (draft->ready.kind != PROBE_EXIT && !reading->is_faulty[SERVICE_READY]) {
        refuse(reading, SERVICE_CREATES, only_for_jobs);
        refuse(reading, SERVICE_ALLOW_FAILURE, only_for_jobs);
    }
    if (draft->ready.kind == PROBE_EXIT && !value_is_given(value_of(reading, SERVICE_RESTART)))
        draft->entry.restart = RESTART_TRANSIENT;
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

static const struct service *keep_service(struct reading *reading)
{
    struct arena *arena = reading->reader->arena;
    struct service_draft *draft = &reading->draft;
    struct service *service = &draft->service;
    const struct service *last = reading->memory->service;
    service->ready = keep_probe(arena, last ? last->ready : NULL, &draft->ready);
    service->health = keep_probe(arena, last ? last->health : NULL, &draft->health);
    if (is_set(reading, SERVICE_LIMITS))
        service->limits =
            share_or_copy(arena, last ? last->limits : NULL, &draft->limits, sizeof draft->limits);
    service->ready_is_written = value_is_given(value_of(reading, SERVICE_READY));
    if (!service->dir)
        service->dir = reading->reader->spec->folder;
    return reading->memory->service = share_or_copy(arena, last, service, sizeof *service);
}

void service_to_draft(const struct entry *entry, const struct service *service, struct service_draft *draft)
{
    const struct service_draft *initial = service_table.initial;
    *draft = (struct service_draft){
        .entry = *entry,
        .service = *service,
        .ready = *service->ready,
        .health = *service->health,
        .limits = service->limits ? *service->limits : initial->limits,
    };
}

static void read_draft(struct reading *reading, int number, bool with_edges)
{
    reading->reader->scope.number = number;
    memcpy(&reading->draft, service_table.initial, sizeof reading->draft);
    read_environment(reading);
    for (size_t i = 0; i < service_table.count; i++) {
        bool is_environment = i == SERVICE_DOTENV || i == SERVICE_ENV_FILE || i == SERVICE_ENV;
        if (!is_environment && (with_edges || service_table.keys[i].type != KEY_NAMES))
            read_key(reading, i);
    }
    settle_conflicts(reading);
}

static void find_own_keys(struct reading *reading, const struct entry *entry, const struct value *map)
{
    struct value owner = {.at = entry->at, .text = entry->name};
    reading->own = xcalloc(service_table.count, sizeof *reading->own);
    reading->is_faulty = xcalloc(service_table.count, sizeof *reading->is_faulty);
    reading->reader->scope.service = entry->name;
    read_keys(reading->reader, &service_table, &owner, map, false, reading->own);
}

bool read_service(struct reader *reader, struct service_memory *memory, const struct value *map,
                  struct entry *entry)
{
    AUTO(reading_release) struct reading reading = {.reader = reader, .memory = memory};
    find_own_keys(&reading, entry, map);

    /* Whether there are instances may depend on `env`, which may depend on the instance: so try it. */
    size_t number_uses = reader->uses.number;
    bool may_have_instances = value_is_given(value_of(&reading, SERVICE_REPLICAS)) ||
                              value_is_given(value_of(&reading, SERVICE_TEMPLATE));
    read_draft(&reading, may_have_instances, true);
    if (may_have_instances && !is_set(&reading, SERVICE_REPLICAS) && !is_set(&reading, SERVICE_TEMPLATE) &&
        !reading.is_faulty[SERVICE_REPLICAS] && !reading.is_faulty[SERVICE_TEMPLATE]) {
        number_uses = reader->uses.number;
        read_draft(&reading, 0, true);
    }

    struct entry *draft = &reading.draft.entry;
    draft->name = entry->name;
    draft->at = entry->at;
    draft->parent = entry->parent;
    draft->service = keep_service(&reading);
    *entry = *draft;
    return reader->uses.number != number_uses;
}

const struct service *read_instance(struct reader *reader, const struct entry *entry, const struct value *map,
                                    int number)
{
    AUTO(service_memory_release) struct service_memory memory = service_memory_new(entry->service);
    AUTO(reading_release) struct reading reading = {.reader = reader, .memory = &memory};
    find_own_keys(&reading, entry, map);
    read_draft(&reading, number, false);
    return keep_service(&reading);
}

void read_defaults(struct reader *reader, const struct value *map)
{
    const struct value **defaults = reader->spec->origin->defaults;
    if (!map || map->kind != VALUE_MAP)
        return;
    read_keys(reader, &service_table, NULL, map, true, defaults);

    AUTO(arena_release) struct arena scratch = {0};
    struct arena *arena = reader->arena;
    struct service_draft draft = *(const struct service_draft *)service_table.initial;
    reader->arena = &scratch;
    reader->scope.is_unknown = true;
    for (size_t i = 0; i < service_table.count; i++)
        read_value(reader, &service_table.keys[i], defaults[i], &draft);
    reader->arena = arena;
    reader->scope.is_unknown = false;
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
    return reader.faults ? NULL : peers_add(spec, entry, service, arena);
}

const struct service *spec_plain_service(const struct spec *spec, struct strings argv, struct arena *arena)
{
    static const char *unbuffered[] = {DEFAULT_UNBUFFERED, NULL};
    const struct service_draft *initial = service_table.initial;
    struct service *service = arena_copy(arena, &initial->service, sizeof *service);
    service->command.argv = strings_keep(argv, arena);
    for (size_t i = 0; i < argv.count; i++)
        service->command.argv.items[i] = arena_strdup(arena, argv.items[i]);
    service->dir = spec->folder;
    service->ready = service->health = &simple_probes[PROBE_NONE];
    if (!variables_find(spec->origin->environment, *unbuffered) && !variables_find(spec->dotenv, *unbuffered))
        service->env = (struct strings){unbuffered, 1};
    return service;
}
