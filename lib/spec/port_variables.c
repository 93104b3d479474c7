#include "spec/port_variables.h"

#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "spec/peers.h"
#include "spec/substitute.h"
#include "spec/variables.h"

enum { FIRST_PLACEHOLDER = 60000 };

char *port_variable(const char *service, const char *port)
{
    AUTO_FREE char *name = port ? xasprintf("%s_%s", service, port) : xstrdup(service);
    AUTO_TEXT struct text peer = {0};
    peer_variable(name, &peer);
    return xasprintf(PORT_PREFIX "%s", peer.bytes + strlen(PEER_PREFIX));
}

static void add_variable(struct origin *origin, struct port_variable new)
{
    AUTO_FREE char *name = port_variable(new.entry->name, new.port);
    struct port_variable *known = shgetp_null(origin->ports.variables, name);
    if (!known) {
        new.key = arena_strdup(&origin->arena, name);
        shputs(origin->ports.variables, new);
    } else if (known->entry != new.entry || !known->port || !new.port || strcmp(known->port, new.port) != 0) {
        known->rival = new.entry;
    }
}

static void add_service(const struct spec *spec, const struct entry *entry, struct definition definition)
{
    struct origin *origin = spec->origin;
    const struct value *map = definition.map;
    const struct value *own = value_find(map, "ports");
    const struct value *lists[] = {own ? own : spec->files[definition.file].defaults[SERVICE_PORTS],
                                   value_find(map, "listen")};
    if (!value_is_given(lists[0]) && !value_is_given(lists[1]))
        return;
    struct value copy = value_copy(map, &origin->arena);
    struct port_variable variable = {
        .entry = entry, .file = definition.file, .map = arena_copy(&origin->arena, &copy, sizeof copy)};
    add_variable(origin, variable);
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; value_is_given(lists[list]) && i < endpoint_count(lists[list]); i++) {
            const struct value *item = endpoint_value(lists[list], i);
            bool is_named = lists[list]->kind == VALUE_MAP;
            origin->ports.are_in_use |=
                list > 0 || is_named || (value_is_scalar(item) && strcasecmp(item->text, "auto") == 0);
            if (is_named) {
                variable.port = arena_strdup(&origin->arena, lists[list]->pairs[i].key.text);
                add_variable(origin, variable);
            }
        }
}

/* The index is made when it is first used. */
static struct port_variable *index_of_variables(const struct spec *spec)
{
    struct origin *origin = spec->origin;
    const struct definition *definitions = origin->ports.definitions;
    origin->ports.definitions = NULL;
    for (size_t i = 0; definitions && i < spec->count; i++)
        if (!definitions[i].is_group)
            add_service(spec, &spec->entries[i], definitions[i]);
    return origin->ports.variables;
}

static struct port_variable *find(const struct spec *spec, const char *name)
{
    struct port_variable *variables = index_of_variables(spec);
    return variables ? shgetp_null(variables, name) : NULL;
}

bool port_variables_are_in_use(struct reader *reader)
{
    index_of_variables(reader->spec);
    return reader->spec->origin->ports.are_in_use;
}

static struct endpoint read_ahead(struct reader *reader, const struct port_variable *variable, int number)
{
    AUTO(arena_release) struct arena scratch = {0};
    AUTO(reader_release)
    struct reader ahead = {.spec = reader->spec,
                           .inputs = reader->inputs,
                           .file = variable->file,
                           .arena = &scratch,
                           .diag = reader->diag,
                           .scope.skips_variables = reader->reads_ahead,
                           .reads_ahead = true};
    struct service service = reader->spec->origin->ports.read(&ahead, variable->entry, variable->map, number);
    reader->error_count += ahead.error_count;
    const struct endpoint *port = service_port(&service, variable->port);
    return port ? (struct endpoint){.port = port->port, .is_per_instance = port->is_per_instance}
                : (struct endpoint){0};
}

const char *port_look_up(struct reader *reader, const char *name)
{
    struct port_variable *variable = find(reader->spec, name);
    if (!variable || variable->rival)
        return NULL;
    bool is_own = reader->scope.service == variable->entry->name;
    int number = is_own && reader->scope.number > 1 ? reader->scope.number : 0;
    struct endpoint port = variable->known;
    if (number || !port.port || reader->reads_ahead)
        port = read_ahead(reader, variable, number);
    if (!number && !reader->reads_ahead)
        variable->known = port;
    if (!port.port) /* ahead, the value that wants it may well be one that no port depends on */
        return reader->reads_ahead ? "0" : NULL;

    reader->uses.identity++;
    reader->uses.number += is_own && port.is_per_instance;
    const char *setting = arena_printf(&reader->scope.arena, "%s=%d", name, port.port);
    arrput(reader->scope.ports, setting);
    return strchr(setting, '=') + 1;
}

bool port_report_unusable(struct reader *reader, struct position at, const char *name)
{
    const struct port_variable *variable = find(reader->spec, name);
    if (variable && variable->rival)
        return reader_error(reader, at, "%.250s would stand for two ports, of '%s' and of '%s'; rename one",
                            name, variable->entry->name, variable->rival->name);
    if (variable && reader->error_count) /* the port's own error says more */
        return false;
    if (variable)
        return reader_error(reader, at,
                            "%.250s has no one number: it must stand for one TCP port, which may come from "
                            "another only if that is written as a number or as auto",
                            name);

    struct port_variable *variables = index_of_variables(reader->spec);
    struct suggestion nearest = {.typed = name + strlen(PORT_PREFIX)};
    if (reader_may_suggest(reader, nearest.typed, shlenu(variables)))
        for (ptrdiff_t i = 0; i < shlen(variables); i++)
            suggestion_offer(&nearest, variables[i].key + strlen(PORT_PREFIX));
    return reader_error(reader, at, "%.250s names no port%s", name,
                        reader_suggest(reader, nearest.best ? nearest.best - strlen(PORT_PREFIX) : NULL));
}

/* The name in the first $COPPICE_PORT_… or ${COPPICE_PORT_…} of the text, or NULL. */
static const char *find_reference(const char *text)
{
    for (const char *at = text; (at = strchr(at, '$'));) {
        at += at[1] == '{' ? 2 : 1;
        if (strncmp(at, PORT_PREFIX, strlen(PORT_PREFIX)) == 0)
            return at;
    }
    return NULL;
}

char *port_unfilled_warning(const struct spec *spec, const struct service *service)
{
    if (!spec->origin->ports.are_in_use)
        return NULL;
    const struct strings layers[] = {service->env, service_dotenv(spec, service)};
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
        for (size_t i = 0; i < layers[layer].count; i++) {
            const char *variable = layers[layer].items[i], *name = find_reference(variable);
            if (!name || (layer && variables_find(service->env, variable)))
                continue;
            int length = (int)variable_name_length(name);
            return xasprintf(
                "gets the text $%.*s in %.*s, and not the port; write ${%.*s} under 'env', or in an "
                "'env_file' with 'expand: true'",
                length, name, (int)strcspn(variable, "="), variable, length, name);
        }
    for (size_t i = 0; i < service->command.argv.count; i++) {
        const char *word = service->command.argv.items[i], *name = find_reference(word);
        /* Several words are probably a script, for a shell to expand. */
        if (!name || strpbrk(word, " \t\n"))
            continue;
        int length = (int)variable_name_length(name);
        return xasprintf("gets the text $%.*s as an argument, and not the port; in a list, write \"${%.*s}\"",
                         length, name, length, name);
    }
    return NULL;
}

const struct service *port_add_mentioned(const struct spec *spec, const struct service *service,
                                         struct strings words, struct arena *arena)
{
    AUTO_ARRAY const char **variables = NULL;
    for (size_t i = 0; i < words.count; i++)
        for (const char *at = words.items[i]; (at = strstr(at, PORT_PREFIX));
             at += variable_name_length(at)) {
            const char *name = arena_strndup(arena, at, variable_name_length(at));
            const struct port_variable *variable = find(spec, name);
            const struct endpoint *port =
                variable && !variable->rival ? service_port(variable->entry->service, variable->port) : NULL;
            /* An instance has its own already. */
            if (port && !variables_find(service->env, name))
                arrput(variables, arena_printf(arena, "%s=%d", name, port->port));
        }
    return variables ? service_with_variables(service, variables_sort(variables), arena) : service;
}

int port_choose(struct reader *reader, const char *owner)
{
    struct origin *origin = reader->spec->origin;
    struct port_source source = origin->ports.source;
    if (shgeti(origin->ports.chosen, owner) >= 0)
        return shget(origin->ports.chosen, owner);

    int port = reader->inputs ? inputs_recorded_port(reader->inputs, owner) : 0;
    if (source.choose)
        port = source.choose(source.context, owner, port);
    if (source.choose ? port == UNSET : !port)
        port = FIRST_PLACEHOLDER + (int)(shlen(origin->ports.chosen) % (LAST_PORT - FIRST_PLACEHOLDER));
    if (port)
        shputs(origin->ports.chosen, ((struct chosen_port){arena_strdup(&origin->arena, owner), port}));
    if (port && source.choose && reader->inputs)
        inputs_record_port(reader->inputs, owner, port);
    return port;
}
