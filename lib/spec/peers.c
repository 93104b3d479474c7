#include "spec/peers.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "spec/origin.h"
#include "spec/substitute.h"
#include "spec/variables.h"

void peer_variable(const char *name, struct text *out)
{
    text_add_string(out, PEER_PREFIX);
    size_t start = out->length;
    text_add_string(out, name);
    for (char *at = out->bytes + start; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
}

static struct peer_index *index_of_peers(const struct spec *spec)
{
    struct origin *origin = spec->origin;
    AUTO_TEXT struct text variable = {0};
    for (size_t i = origin->peers ? spec->count : 0; i < spec->count; i++) {
        text_resize(&variable, 0);
        peer_variable(spec->entries[i].name, &variable);
        shputs(origin->peers, (struct peer_index){arena_strdup(&origin->arena, variable.bytes)});
    }
    return origin->peers;
}

bool peer_exists(const struct spec *spec, const char *variable)
{
    struct peer_index *peers = index_of_peers(spec);
    return peers && shgeti(peers, variable) >= 0;
}

const char *peer_nearest(const struct spec *spec, const char *variable)
{
    struct peer_index *peers = index_of_peers(spec);
    struct suggestion nearest = {.typed = variable + strlen(PEER_PREFIX)};
    for (ptrdiff_t i = 0; i < shlen(peers); i++)
        suggestion_offer(&nearest, peers[i].key + strlen(PEER_PREFIX));
    return nearest.best ? nearest.best - strlen(PEER_PREFIX) : NULL;
}

struct additions {
    const struct spec *spec;
    const struct service *service;
    struct arena *arena;
    struct text name;
    const char **variables;
};

static void add_unless_set(struct additions *additions)
{
    const char *name = additions->name.bytes;
    if (variables_find(additions->service->env, name) ||
        variables_find(additions->spec->origin->environment, name) ||
        variables_find(service_dotenv(additions->spec, additions->service), name))
        return;
    text_add_string(&additions->name, "=" PEER_LOCAL_HOST);
    arrput(additions->variables, arena_strdup(additions->arena, additions->name.bytes));
}

static void add_mentioned(struct additions *additions, const char *text)
{
    for (; text && (text = strstr(text, PEER_PREFIX)); text += variable_name_length(text)) {
        text_resize(&additions->name, 0);
        text_add(&additions->name, text, variable_name_length(text));
        if (peer_exists(additions->spec, additions->name.bytes))
            add_unless_set(additions);
    }
}

static void add_peers_with_ports(struct additions *additions, struct references edges)
{
    for (size_t i = 0; i < edges.count && additions->spec->origin->has_ports; i++) {
        const struct entry *peer = &additions->spec->entries[edges.items[i].target];
        if (peer->service && peer->service->ports.count) {
            text_resize(&additions->name, 0);
            peer_variable(peer->name, &additions->name);
            add_unless_set(additions);
        }
    }
}

const struct service *peers_add(const struct spec *spec, const struct entry *entry,
                                const struct service *service, struct arena *arena)
{
    struct additions additions = {.spec = spec, .service = service, .arena = arena};
    const struct command_line *commands[] = {&service->command, &service->stop->command,
                                             &service->ready->command, &service->health->command};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        add_mentioned(&additions, commands[i]->script);
        for (size_t j = 0; j < commands[i]->argv.count; j++)
            add_mentioned(&additions, commands[i]->argv.items[j]);
    }
    add_peers_with_ports(&additions, entry->depends_on);
    add_peers_with_ports(&additions, entry->after);
    text_release(&additions.name);

    AUTO_ARRAY const char **hosts = additions.variables;
    return hosts ? service_with_variables(service, variables_sort(hosts), arena) : service;
}
