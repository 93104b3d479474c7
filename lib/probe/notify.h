/* Both ends of systemd's readiness protocol, as in sd_notify(3). */
#pragma once

#include "loop/fd_watch.h"

struct notify_socket {
    /* Any process may send, so the owner must check the sender. */
    void (*on_ready)(struct notify_socket *socket, pid_t sender, uid_t user);
    struct fd_watch watch;
};

/* `address` is a value for NOTIFY_SOCKET. 0, or a negative errno. */
int notify_listen(struct notify_socket *listener, const char *address);
/* Handles the messages that have arrived. */
void notify_receive(struct notify_socket *socket);
/* Does nothing if `address` is NULL. */
void notify_send(const char *address, const char *message);
