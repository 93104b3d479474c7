#include "proc/connections.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <string.h>

#include "base/containers.h"
#include "proc/sock_diag.h"

/* A map from where a server is, in words, to its index. */
struct place {
    const char *key;
    ptrdiff_t value;
};

struct unix_socket {
    uint64_t inode, peer;
    const char *place; /* its type and name, which an accepted socket shares with its listener; or NULL */
};

struct reading {
    struct connections *found;
    struct place *places;
    struct unix_socket *unix_sockets;
};

static void add_server(struct reading *reading, const char *place, struct server_socket server)
{
    shput(reading->places, place, arrlen(reading->found->servers));
    arrput(reading->found->servers, server);
}

static void add_client(struct reading *reading, uint64_t inode, ptrdiff_t server, const char *address)
{
    arrput(reading->found->clients, ((struct client_socket){inode, (size_t)server, address}));
}

/* One end of a TCP connection. An IPv4 address that is mapped into IPv6 is given as IPv4. */
struct end {
    char host[INET6_ADDRSTRLEN];
    int port;
    bool is_ipv4;
};

static struct end end_at(int family, const uint32_t *address, uint16_t port)
{
    bool is_mapped = family == AF_INET6 && !address[0] && !address[1] && address[2] == htonl(0xffff);
    struct end end = {.port = ntohs(port), .is_ipv4 = family == AF_INET || is_mapped};
    inet_ntop(end.is_ipv4 ? AF_INET : AF_INET6, is_mapped ? &address[3] : address, end.host, sizeof end.host);
    return end;
}

static const char *tcp_address(struct reading *reading, const char *host, int port)
{
    return arena_printf(&reading->found->arena, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

/* The listener that takes connections to this end, or -1. One on every address counts only if `is_here`. */
static ptrdiff_t listener_at(struct reading *reading, struct end end, bool is_here)
{
    ptrdiff_t server = shget(reading->places, tcp_address(reading, end.host, end.port));
    if (server < 0 && is_here && end.is_ipv4)
        server = shget(reading->places, tcp_address(reading, "0.0.0.0", end.port));
    if (server < 0 && is_here)
        server = shget(reading->places, tcp_address(reading, "::", end.port));
    return server;
}

static void visit_tcp(const void *entry, size_t size, void *context)
{
    (void)size;
    struct reading *reading = context;
    const struct inet_diag_msg *socket = entry;
    struct end own = end_at(socket->idiag_family, socket->id.idiag_src, socket->id.idiag_sport),
               other = end_at(socket->idiag_family, socket->id.idiag_dst, socket->id.idiag_dport);
    if (socket->idiag_state == TCP_LISTEN) {
        add_server(reading, tcp_address(reading, own.host, own.port),
                   (struct server_socket){.inode = socket->idiag_inode, .port = own.port});
        return;
    }
    /* A connection to one of this machine's addresses comes from that address, unless it is of loopback. */
    bool is_here = strcmp(own.host, other.host) == 0 || strncmp(other.host, "127.", strlen("127.")) == 0 ||
                   strcmp(other.host, "::1") == 0;
    ptrdiff_t server = listener_at(reading, other, is_here);
    if (server >= 0 && socket->idiag_inode && listener_at(reading, own, true) < 0)
        add_client(reading, socket->idiag_inode, server, tcp_address(reading, other.host, other.port));
}

static int read_tcp(struct reading *reading, uint32_t states)
{
    struct inet_diag_req_v2 request = {
        .sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP, .idiag_states = states};
    int error = sock_diag_dump(&request, sizeof request, visit_tcp, reading);
    request.sdiag_family = AF_INET6;
    return error ? error : sock_diag_dump(&request, sizeof request, visit_tcp, reading);
}

/* The contents of an attribute of a Unix socket, and its size; or NULL. */
static const void *attribute_of(const struct unix_diag_msg *socket, size_t size, int type, size_t *length)
{
    int left = (int)(size - sizeof *socket);
    for (struct rtattr *attribute = (struct rtattr *)(socket + 1); RTA_OK(attribute, left);
         attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == type) {
            *length = RTA_PAYLOAD(attribute);
            return RTA_DATA(attribute);
        }
    }
    *length = 0;
    return NULL;
}

static const char *unix_path(const struct unix_diag_msg *socket, size_t size, struct arena *arena)
{
    size_t length;
    const char *name = attribute_of(socket, size, UNIX_DIAG_NAME, &length);
    if (!length)
        return NULL;
    char *path = memcpy(arena_alloc(arena, length + 1), name, length);
    for (size_t i = 0; !*name && i < length; i++) /* an abstract name may have NULs anywhere */
        if (!path[i])
            path[i] = '@';
    return path;
}

static void visit_unix(const void *entry, size_t size, void *context)
{
    struct reading *reading = context;
    struct arena *arena = &reading->found->arena;
    const struct unix_diag_msg *socket = entry;
    size_t length;
    const char *path = unix_path(socket, size, arena);
    const uint32_t *peer = attribute_of(socket, size, UNIX_DIAG_PEER, &length);
    const struct unix_diag_vfs *file = attribute_of(socket, size, UNIX_DIAG_VFS, &length);
    /* A relative path may name different files. */
    const char *place =
        path ? arena_printf(arena, "%d %u %u %s", socket->udiag_type, file ? file->udiag_vfs_dev : 0,
                            file ? file->udiag_vfs_ino : 0, path)
             : NULL;
    arrput(reading->unix_sockets, ((struct unix_socket){socket->udiag_ino, peer ? *peer : 0, place}));
    if (!path || peer || (socket->udiag_state != TCP_LISTEN && socket->udiag_type != SOCK_DGRAM))
        return;
    add_server(reading, place, (struct server_socket){.inode = socket->udiag_ino, .path = path});
    /* Until a connection is accepted, only the listener knows of it. */
    const uint32_t *waiting = attribute_of(socket, size, UNIX_DIAG_ICONS, &length);
    for (size_t i = 0; i < length / sizeof *waiting; i++)
        add_client(reading, waiting[i], arrlen(reading->found->servers) - 1, path);
}

static int by_inode(const void *left, const void *right)
{
    const struct unix_socket *a = left, *b = right;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static int read_unix(struct reading *reading)
{
    const struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                          .udiag_states = UINT32_MAX,
                                          .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS | UDIAG_SHOW_PEER |
                                                        UDIAG_SHOW_ICONS};
    int error = sock_diag_dump(&request, sizeof request, visit_unix, reading);
    AUTO_ARRAY struct unix_socket *sockets = reading->unix_sockets;
    if (sockets)
        qsort(sockets, arrlenu(sockets), sizeof *sockets, by_inode);
    EACH (socket, sockets) {
        const struct unix_socket wanted = {.inode = socket.peer},
                                 *peer =
                                     bsearch(&wanted, sockets, arrlenu(sockets), sizeof *sockets, by_inode);
        ptrdiff_t server = socket.peer && peer && peer->place ? shget(reading->places, peer->place) : -1;
        if (server >= 0)
            add_client(reading, socket.inode, server, reading->found->servers[server].path);
    }
    return error;
}

struct connections connections_read(void)
{
    enum {
        CONNECTED = 1 << TCP_ESTABLISHED | 1 << TCP_SYN_SENT | 1 << TCP_CLOSE_WAIT | 1 << TCP_FIN_WAIT1 |
                    1 << TCP_FIN_WAIT2
    };
    struct connections found = {0};
    struct reading reading = {.found = &found};
    shdefault(reading.places, -1);
    found.tcp_error = read_tcp(&reading, 1 << TCP_LISTEN);
    if (!found.tcp_error)
        found.tcp_error = read_tcp(&reading, CONNECTED);
    found.unix_error = read_unix(&reading);
    shfree(reading.places);
    return found;
}

void connections_release(struct connections *connections)
{
    arrfree(connections->servers);
    arrfree(connections->clients);
    arena_release(&connections->arena);
}
