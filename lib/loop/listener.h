/* Listening stream sockets. An address is a host and a port or, with a port of 0, the path of a Unix socket.
 * Each descriptor is closed on exec. */
#pragma once

#include <stdbool.h>

/* A descriptor, or a negative errno. A Unix socket that nobody listens on is replaced. With `joins`, the
 * address may be in use by an earlier socket of this function: a port is then shared, and a path taken over.
 */
int listener_open(const char *host_or_path, int port, bool joins);
/* Listens again, in case a process that shared the socket has shut it down or shortened its queue. */
void listener_renew(int fd);
/* Whether the descriptor is a socket that listens there. */
bool listener_has_address(int fd, const char *host_or_path, int port);
/* Removes the path of a Unix socket, unless somebody listens there. */
void listener_remove_path(const char *path);

/* Whether a server could listen on this port, on any address. */
bool port_is_free(int port);
/* The ports that the kernel gives to outgoing connections. */
struct port_range {
    int first, last;
};
struct port_range ephemeral_ports(void);
