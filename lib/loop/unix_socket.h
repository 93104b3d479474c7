/* Unix sockets, and who is at their other end. A function that returns -1 sets errno. */
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

struct peer {
    pid_t pid; /* 0 if it is in another PID namespace */
    uid_t uid;
};

/* `text` is a path, or @NAME for the abstract namespace. Returns the address's length, or 0 if it is invalid.
 */
socklen_t unix_socket_address(const char *text, struct sockaddr_un *out);

/* The next connection, which is closed on exec; or -1. */
int unix_socket_accept(int listener);
/* The process at the other end of a connection. 0 or -1. */
int unix_socket_peer(int fd, struct peer *out);

/* Has the kernel attach the sender to each datagram. 0 or -1. */
int unix_socket_identify_senders(int fd);
/* Receives a datagram, and returns its length or -1. One whose sender is unknown counts as empty. Any
 * descriptors that come with it are closed. */
ssize_t unix_socket_receive(int fd, void *bytes, size_t size, struct peer *sender);
