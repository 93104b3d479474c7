#include "convert/export/pod_ports.h"

#include <string.h>

#include "base/containers.h"
#include "base/hash.h"
#include "base/pattern.h"
#include "spec/port_variables.h"

/* Below the kernel's ephemeral range. */
enum { FIRST_AUTOMATIC = 20000, AUTOMATIC_COUNT = 10000 };

#define LOOPBACK "(127\\.0\\.0\\.1|localhost|\\[?::1)"
/* As in `--bind 127.0.0.1`, `-b tcp://localhost` and `listen_addresses=localhost`. */
#define BINDS_TO_LOOPBACK "[ ,](-b|-{0,2}(bind|listen)[-_a-z]*)[= ]+['\"]?(tcp://)?" LOOPBACK

/* The number follows from the owner's name, so that it outlasts changes to other services. */
static int choose_port(void *context, const char *owner, int recorded)
{
    (void)recorded;
    bool *is_taken = context;
    uint64_t hash = hash_string(HASH_START, owner) % AUTOMATIC_COUNT;
    if (strchr(owner, '@')) /* of a further instance, which no manifest shows */
        return FIRST_AUTOMATIC + (int)hash;
    for (int tries = 0; tries < AUTOMATIC_COUNT; tries++, hash = (hash + 1) % AUTOMATIC_COUNT)
        if (!is_taken[hash]) {
            is_taken[hash] = true;
            return FIRST_AUTOMATIC + (int)hash;
        }
    return 0;
}

struct port_source export_port_source(struct arena *arena)
{
    return (struct port_source){choose_port, ARENA_NEW(arena, bool, AUTOMATIC_COUNT)};
}

/* The command, if it seems to bind this port to loopback. A variable there may be set by the image. */
static const struct value *command_on_loopback(const struct value *command, int port)
{
    AUTO_TEXT struct text words = {0}, problem = {0};
    for (size_t i = 0; i < list_length(command); i++)
        text_printf(&words, " %s", value_item(command, i)->text);
    const char *text = text_string(&words);
    if (strstr(text, "0.0.0.0") ||
        !(strstr(text, "127.0.0.1") || strstr(text, "localhost") || strstr(text, "::1")))
        return NULL;
    AUTO_FREE char *source =
        xasprintf(BINDS_TO_LOOPBACK "|[ ,=/]" LOOPBACK "]?(:| --port[= ])%d([^0-9]|$)", port);
    AUTO(pattern_free) struct pattern *pattern = pattern_compile(source, &problem);
    return pattern_matches(pattern, text) ? command : NULL;
}

static bool is_held_on_loopback(const struct endpoint *held, const struct value *written)
{
    bool host_is_variable = *written->text == '$' && strstr(written->text, "}:");
    return !host_is_variable &&
           (strncmp(held->host, "127.", strlen("127.")) == 0 || strcmp(held->host, "::1") == 0);
}

static int compare_ports(const void *a, const void *b)
{
    return ((const struct port *)a)->number - ((const struct port *)b)->number;
}

const struct port *ports_find(const struct port *ports, int number)
{
    return ports ? bsearch(&(struct port){.number = number}, ports, arrlenu(ports), sizeof *ports,
                           compare_ports)
                 : NULL;
}

/* The first of the service's ports that would show a value from outside the file, or NULL. */
static const struct value *find_outside_value(const struct definitions *definitions, int entry)
{
    const struct service *service = definitions->spec->entries[entry].service;
    const struct value *declared = definitions_key(definitions, entry, "ports");
    const struct value *listen = definitions_key(definitions, entry, "listen");
    if (declared && definitions_uses_outside_value(definitions, entry, declared))
        return declared;
    for (size_t i = 0; i < service->listen.count; i++) {
        struct value port = *endpoint_value(listen, i);
        const char *colon = strrchr(port.text, ':');
        if (colon && !strchr(colon, '}')) /* only the host could be a variable, and no manifest shows that */
            continue;
        if (service->listen.items[i].port && definitions_uses_outside_value(definitions, entry, &port))
            return endpoint_value(listen, i);
    }
    return NULL;
}

/* Of those that every instance has, each once. */
static struct port *list_numbers(const struct spec *spec, const struct entry *entry, int instances,
                                 struct diag *diag)
{
    AUTO_ARRAY struct port *all = NULL;
    for (int number = 1; number == 1 || number <= instances; number++) {
        AUTO(arena_release) struct arena arena = {0};
        const struct service *service =
            number == 1 ? entry->service : spec_instance(spec, entry, number, &arena, diag);
        for (int is_held = 0; service && is_held < 2; is_held++)
            EACH_ENDPOINT (endpoint, is_held ? service->listen : service->declared_ports)
                if (endpoint->port &&
                    (!endpoint->is_automatic || port_is_pinned(service, endpoint, instances)))
                    arrput(all, (struct port){.number = endpoint->port});
    }
    if (all)
        qsort(all, arrlenu(all), sizeof *all, compare_ports);
    struct port *ports = NULL;
    EACH (port, all)
        if (!ports || port.number != arrlast(ports).number)
            arrput(ports, port);
    return ports;
}

static void describe_ports(const struct definitions *definitions, int entry, struct port *ports)
{
    const struct service *service = definitions->spec->entries[entry].service;
    const struct value *listen = definitions_key(definitions, entry, "listen");
    EACH_ENDPOINT (declared, service->declared_ports) {
        struct port *port = (struct port *)ports_find(ports, declared->port);
        if (!port)
            continue;
        port->name = declared->name;
        port->on_loopback = command_on_loopback(definitions_key(definitions, entry, "command"), port->number);
    }
    for (size_t i = 0; i < service->listen.count; i++) {
        const struct endpoint *held = &service->listen.items[i];
        struct port *port = (struct port *)ports_find(ports, held->port);
        if (!port)
            continue;
        port->name = port->name ? port->name : held->name;
        port->on_loopback =
            is_held_on_loopback(held, endpoint_value(listen, i)) ? endpoint_value(listen, i) : NULL;
    }
}

struct port *ports_of(const struct definitions *definitions, int entry, int instances, struct diag *diag)
{
    const struct entry *owner = &definitions->spec->entries[entry];
    if (owner->group || !owner->service->ports.count)
        return NULL;
    const struct value *outside = find_outside_value(definitions, entry);
    if (outside) {
        diag_warning(
            diag, outside->at,
            "'%s' gets no Service: its ports come from the environment or a dotenv file, whose values "
            "are never written into a manifest; write the numbers here",
            owner->name);
        return NULL;
    }
    EACH_ENDPOINT (declared, owner->service->declared_ports)
        if (declared->is_automatic && !port_is_pinned(owner->service, declared, instances))
            diag_warning(diag, definitions_key(definitions, entry, "ports")->at,
                         "no Service leads to an automatic port that each instance of '%s' chooses for "
                         "itself; share one with 'listen', or give each a pod with --as-pods",
                         owner->name);
    struct port *ports = list_numbers(definitions->spec, owner, instances, diag);
    describe_ports(definitions, entry, ports);
    return ports;
}
