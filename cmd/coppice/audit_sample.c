#include "audit_sample.h"

#include "base/containers.h"
#include "control/protocol.h"
#include "proc/connections.h"

/* Maps to entries of the spec. */
struct owners {
    struct {
        uint64_t key;
        int value;
    } * of_socket;
    struct {
        int key;
        int value;
    } * of_port; /* these two go by what a service declares */
    struct {
        const char *key;
        int value;
    } * of_path;
};

static void add_declared(struct owners *owners, const json_t *row, int entry)
{
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(row, "ports"), index, item) {
        int port = (int)json_integer_value(item);
        hmput(owners->of_port, port, entry);
    }
    json_array_foreach (json_object_get(row, "listen"), index, item)
        shput(owners->of_path, json_string_value(item), entry);
}

static void add_processes(struct audit *audit, struct owners *owners, struct tag_index *tags,
                          const json_t *row, int entry)
{
    const char *cgroup = json_string_value(json_object_get(row, "cgroup"));
    AUTO_ARRAY uint64_t *inodes = NULL;
    enum sight sight = open_sockets(cgroup, (pid_t)json_get_integer(row, "pid"), tags, &inodes);
    EACH (inode, inodes)
        hmput(owners->of_socket, inode, entry);
    if (sight > audit->sights[entry])
        audit->sights[entry] = sight;
    audit->traffic.is_watched[entry] = audit->sights[entry] == SIGHT_CLEAR;
}

static struct owners find_owners(struct audit *audit, const json_t *status)
{
    struct owners owners = {0};
    hmdefault(owners.of_socket, UNSET);
    hmdefault(owners.of_port, UNSET);
    shdefault(owners.of_path, UNSET);
    AUTO(tag_index_release) struct tag_index tags = {0};
    size_t index;
    const json_t *row;
    json_array_foreach (json_object_get(status, "services"), index, row) {
        const struct spec *spec = audit->traffic.plan->spec;
        const struct entry *entry = spec_entry_of(spec, json_get_string(row, "name"));
        bool is_running = json_get_integer(row, "pid") > 0;
        if (entry && is_running)
            add_processes(audit, &owners, &tags, row, (int)(entry - spec->entries));
        if (entry && (is_running || json_object_get(row, "listen")))
            add_declared(&owners, row, (int)(entry - spec->entries));
    }
    return owners;
}

/* What a service declares stands in where its socket is held for it, or is out of sight. */
static int owner_of_server(struct owners *owners, struct server_socket server)
{
    int owner = hmget(owners->of_socket, server.inode);
    if (owner != UNSET)
        return owner;
    return server.path ? shget(owners->of_path, server.path) : hmget(owners->of_port, server.port);
}

void audit_sample(struct audit *audit, const json_t *status)
{
    AUTO(connections_release) struct connections connections = connections_read();
    struct owners owners = find_owners(audit, status);
    EACH (server, connections.servers) {
        int owner = owner_of_server(&owners, server);
        if (owner != UNSET)
            audit->traffic.is_server[owner] = true;
    }
    EACH (client, connections.clients) {
        int from = hmget(owners.of_socket, client.inode),
            to = owner_of_server(&owners, connections.servers[client.server]);
        if (from != UNSET && to != UNSET)
            traffic_add(&audit->traffic, from, to, client.address);
    }
    audit->tcp_error = connections.tcp_error ? connections.tcp_error : audit->tcp_error;
    audit->unix_error = connections.unix_error ? connections.unix_error : audit->unix_error;
    audit->samples++;
    hmfree(owners.of_socket);
    hmfree(owners.of_port);
    shfree(owners.of_path);
}
