#include "spec/endpoints.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "spec/port_variables.h"
#include "spec/probe.h"
#include "spec/scalars.h"
#include "spec/scope.h"
#include "spec/substitute.h"
#include "spec/variables.h"

#define LOOPBACK "127.0.0.1"

enum {
    MAX_SOCKET_PATH = 107,
    MAX_SOCKETS = 60, /* the descriptors from 3 up to that of the output pipe */
};

struct item {
    const struct key *key;
    const struct value *value;
    size_t index;
};

static bool mentions(const struct value *listen, const char *variable)
{
    for (size_t i = 0; i < endpoint_count(listen); i++) {
        const struct value *value = endpoint_value(listen, i);
        const char *found = value_is_scalar(value) ? strstr(value->text, variable) : NULL;
        if (found && variable_name_length(found) == strlen(variable))
            return true;
    }
    return false;
}

/* Whether it is an item of `listen`, or one of `ports` that `listen` names too or takes its number from. */
static bool is_held(const struct scope *scope, struct item item, const char *name)
{
    if (item.key->type == KEY_LISTEN)
        return true;
    if (!value_is_given(scope->listen))
        return false;
    AUTO_FREE char *first = port_variable(scope->service, NULL), *named = port_variable(scope->service, name);
    return (item.index == 0 && mentions(scope->listen, first)) ||
           (name && (value_find(scope->listen, name) || mentions(scope->listen, named)));
}

static bool choose_port(struct reader *reader, struct item item, struct endpoint *out)
{
    const struct scope *scope = &reader->scope;
    reader->uses.variables++;
    out->is_automatic = true;
    if (scope->skips_variables && !reader->reads_ahead) /* `defaults` is only being checked */
        return true;
    bool is_per_instance = scope->number && !is_held(scope, item, out->name);
    reader->uses.number += is_per_instance;

    AUTO_TEXT struct text owner = {0};
    text_add_string(&owner, scope->service);
    if (is_per_instance && scope->number > 1)
        text_printf(&owner, "@%d", scope->number);
    if (out->name)
        text_printf(&owner, ":%s", out->name);
    else
        text_printf(&owner, ":%s#%zu", item.key->name, item.index + 1);
    out->port = port_choose(reader, owner.bytes);
    return out->port || reader_error(reader, item.value->at, "there is no free port for 'auto'");
}

static bool read_port(struct reader *reader, struct item item, const char *text, struct endpoint *out)
{
    if (strcasecmp(text, "auto") == 0)
        return choose_port(reader, item, out);
    int64_t port;
    if (!parse_integer(text, 1, LAST_PORT, &port))
        return reader_mismatch(reader, item.key, item.value, text);
    out->port = (int)port;
    return true;
}

static bool read_socket_path(struct reader *reader, struct item item, const char *text, struct endpoint *out)
{
    if (!read_path(reader, item.key, item.value, &out->address))
        return false;
    /* A socket is known by its address, and two releases can lead to one place by different paths. */
    if (*text != '/') {
        const char *name = strrchr(out->address, '/') + 1;
        AUTO_FREE char *folder = xasprintf("%.*s", (int)(name - out->address), out->address),
                       *real = path_absolute(folder);
        out->address =
            arena_printf(reader->arena, "%s%s%s", real, real[strlen(real) - 1] == '/' ? "" : "/", name);
    }
    return strlen(out->address) <= MAX_SOCKET_PATH ||
           reader_error(reader, item.value->at, "the path %.1000s is past a socket's limit of %d bytes",
                        out->address, MAX_SOCKET_PATH);
}

static bool read_socket(struct reader *reader, struct item item, const char *text, struct endpoint *out)
{
    const char *colon = strrchr(text, ':'), *dot = strrchr(text, '.');
    if (strstr(text, "://") || strncmp(text, "unix:", strlen("unix:")) == 0)
        return reader_mismatch(reader, item.key, item.value, text);
    if (strchr(text, '/') || (dot && strcmp(dot, ".sock") == 0))
        return read_socket_path(reader, item, text, out);

    struct probe_spec authority = {.host = LOOPBACK};
    AUTO_FREE char *host = colon ? xasprintf("%.*s", (int)(colon - text), text) : NULL;
    if (host && (!parse_authority(host, &authority, reader->arena) || authority.port))
        return reader_mismatch(reader, item.key, item.value, text);
    if (!read_port(reader, item, colon ? colon + 1 : text, out))
        return false;
    out->host = strcasecmp(authority.host, "localhost") == 0 ? LOOPBACK : authority.host;
    /* Looking a name up could stall the supervisor. */
    if (inet_pton(strchr(out->host, ':') ? AF_INET6 : AF_INET, out->host, &(struct in6_addr){0}) != 1)
        return reader_error(
            reader, item.value->at,
            "'listen' takes an address such as 0.0.0.0, or localhost, and not the name '%.100s'", out->host);
    out->address =
        arena_printf(reader->arena, strchr(out->host, ':') ? "[%s]:%d" : "%s:%d", out->host, out->port);
    return true;
}

static bool read_name(struct reader *reader, const struct value *name, struct endpoint *out)
{
    if (!spec_is_name(name->text))
        return reader_error(reader, name->at,
                            "'%.100s' cannot name a port or a socket: use letters, digits, '_', '.' and '-'",
                            name->text);
    out->name = arena_strdup(reader->arena, name->text);
    return true;
}

static bool read_endpoint(struct reader *reader, struct item item, struct endpoint *all)
{
    struct endpoint *out = &all[item.index];
    const char *text = read_text(reader, item.key, item.value);
    if (!text)
        return false;
    if (item.key->type == KEY_PORTS)
        return read_port(reader, item, text, out);
    if (!read_socket(reader, item, text, out))
        return false;
    for (const struct endpoint *earlier = all; earlier < out && !out->is_automatic; earlier++)
        if (earlier->address && strcmp(earlier->address, out->address) == 0)
            return reader_error(reader, item.value->at, "'listen' has %s twice", out->address);
    return true;
}

bool read_endpoints(struct reader *reader, const struct key *key, const struct value *value,
                    struct endpoints *out)
{
    size_t count = endpoint_count(value), number_uses = reader->uses.number;
    if (count > MAX_SOCKETS && (key->type == KEY_LISTEN || value->kind == VALUE_MAP))
        return reader_error(reader, value->at, "'%s' is past the limit of %d items", key->name, MAX_SOCKETS);
    *out = (struct endpoints){ARENA_NEW(reader->arena, struct endpoint, count), count};
    bool is_good = true;
    for (size_t i = 0; i < count; i++, number_uses = reader->uses.number) {
        is_good &= (value->kind != VALUE_MAP || read_name(reader, &value->pairs[i].key, &out->items[i])) &&
                   read_endpoint(reader, (struct item){key, endpoint_value(value, i), i}, out->items);
        out->items[i].is_per_instance = reader->uses.number != number_uses;
    }
    return is_good;
}

static void list_ports(struct service *service, struct arena *arena)
{
    struct numbers ports = {ARENA_NEW(arena, int, service->declared_ports.count + service->listen.count), 0};
    EACH_ENDPOINT (declared, service->declared_ports)
        ports.items[ports.count++] = declared->port;
    EACH_ENDPOINT (held, service->listen) {
        bool is_new = held->port != 0;
        for (size_t i = 0; i < ports.count; i++)
            is_new &= ports.items[i] != held->port;
        if (is_new)
            ports.items[ports.count++] = held->port;
    }
    service->ports = ports;
}

static void use_own_variable(struct reader *reader, const char *name, int port, struct position at)
{
    AUTO_FREE char *variable = port_variable(reader->scope.service, name);
    const char *value = port_look_up(reader, variable);
    int64_t found;
    if (!value || !parse_integer(value, port, port, &found))
        port_report_unusable(reader, at, variable);
}

/* A service whose `ports` are bare numbers knows them, and gets a variable only by mentioning it. */
static void use_own_variables(struct reader *reader, const struct service *service, struct position at)
{
    bool wants_first = service->listen.count > 0;
    const struct endpoints lists[] = {service->declared_ports, service->listen};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH_ENDPOINT (endpoint, lists[i]) {
            wants_first |= endpoint->name || endpoint->is_automatic;
            if (endpoint->name && endpoint->port)
                use_own_variable(reader, endpoint->name, endpoint->port, at);
        }
    if (wants_first && service->ports.count && service->ports.items[0])
        use_own_variable(reader, NULL, service->ports.items[0], at);
}

/* As in [sh, -c, "serve $COPPICE_PORT_API"], which is not substituted. */
static void use_mentioned_variables(struct reader *reader, const struct command_line *command)
{
    for (size_t i = 0; i <= command->argv.count; i++) {
        const char *at = i < command->argv.count ? command->argv.items[i] : command->script;
        for (; at && (at = strstr(at, PORT_PREFIX)); at += variable_name_length(at)) {
            AUTO_FREE char *variable = xasprintf("%.*s", (int)variable_name_length(at), at);
            port_look_up(reader, variable);
        }
    }
}

static void add_variables(struct reader *reader, struct service_fields *fields)
{
    struct service *service = &fields->service;
    use_mentioned_variables(reader, &service->command);
    use_mentioned_variables(reader, &fields->stop.command);
    use_mentioned_variables(reader, &fields->ready.command);
    use_mentioned_variables(reader, &fields->health.command);
    if (!arrlen(reader->scope.ports))
        return;
    AUTO_ARRAY const char **env = NULL;
    variables_overlay(&env, service->env);
    EACH (variable, reader->scope.ports)
        reader->scope.ports[variable_index] = arena_strdup(reader->arena, variable);
    variables_overlay(&env, variables_sort(reader->scope.ports));
    service->env = strings_keep(strings_view(env), reader->arena);
}

static void check_readiness(struct reader *reader, const struct service_fields *fields)
{
    const struct probe_spec *ready = &fields->ready;
    const struct endpoint *held = service_probed_socket(&fields->service, ready);
    if (held && ready->kind == PROBE_TCP)
        reader_error(reader, ready->at,
                     "coppice holds port %d, so it accepts connections before the service is ready; use "
                     "'ready: notify' or 'log'",
                     held->port);
    else if (held && reader->scope.number && !held->is_per_instance)
        reader_error(reader, ready->at,
                     "the instances share port %d, so another could answer for the one that is starting; use "
                     "'ready: notify' or 'log'",
                     held->port);
}

void endpoints_complete(struct reader *reader, struct service_fields *fields)
{
    struct service *service = &fields->service;
    if (service->declared_ports.count || service->listen.count) {
        list_ports(service, reader->arena);
        use_own_variables(reader, service,
                          reader->spec->entries[spec_find(reader->spec, reader->scope.service)].at);
        check_readiness(reader, fields);
    }
    add_variables(reader, fields);
}

void endpoints_claim(struct reader *reader, const struct entry *entry)
{
    EACH_ENDPOINT (held, entry->service->listen) {
        if (!held->address || held->is_automatic)
            continue;
        const struct address_owner *other = shgetp_null(reader->address_owners, held->address);
        if (other && other->entry != entry)
            reader_error(reader, entry->at, "'%s' listens on %s, as '%s' does on line %u", entry->name,
                         held->address, other->entry->name, other->entry->at.line);
        shputs(reader->address_owners, ((struct address_owner){held->address, entry}));
    }
}
