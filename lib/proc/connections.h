/* Which sockets are connected to which servers, at one moment, from the kernel's tables for this network
 * namespace. A socket is known by its inode. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

/* A socket that listens, or a Unix datagram socket with a name. */
struct server_socket {
    uint64_t inode;
    int port;         /* 0 for a Unix socket */
    const char *path; /* of a Unix socket, as it was bound; or @NAME */
};

struct client_socket {
    uint64_t inode;
    size_t server;       /* an index into `servers` */
    const char *address; /* HOST:PORT, or the server's path */
};

struct connections {
    struct server_socket *servers; /* both are growing arrays */
    struct client_socket *clients;
    int tcp_error, unix_error; /* a negative errno, if that table cannot be read */
    struct arena arena;
};

struct connections connections_read(void);
void connections_release(struct connections *connections);
