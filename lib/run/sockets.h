/* The sockets of `listen`, by address. One stays open while a service that `stop` does not hold has it in the
 * config or in that of a reload, or while any invocation has it. */
#pragma once

#include "run/launch.h"
#include "run/unit.h"

struct held_socket {
    char *key; /* its endpoint's address */
    int fd;
    struct socket_user {
        char *key; /* the name of a service or instance that it was opened for, or passed to */
    } * users;     /* a string map */
};

/* Each binds what the services that are about to start will need, and returns false after saying in `problem`
 * why it cannot. An address that the stack itself still occupies is left for the service's start. */
bool sockets_bind_for_boot(struct supervisor *supervisor, const struct plan *plan, struct text *problem);
bool sockets_bind_for_reload(struct supervisor *supervisor, const struct plan *plan, struct text *problem);
/* The same for `start` or `restart` of a growing array of nodes. */
bool sockets_bind_for_start(struct supervisor *supervisor, struct node **nodes, struct text *problem);

/* Gives the main process its sockets, and binds any that is not held yet. */
bool sockets_pass(struct invocation *invocation, struct launch *launch, struct text *problem);
/* Takes the sockets of an adopted process back, where the kernel allows it. */
void sockets_take_back(struct invocation *invocation);
/* Closes those that nothing has any more. */
void sockets_close_unused(struct supervisor *supervisor);
void sockets_close(struct supervisor *supervisor);

/* To carry them across an exec: the list, whose length is shlen, and the way to hand each back once the
 * invocations have been restored. */
const struct held_socket *sockets_list(const struct supervisor *supervisor);
void sockets_restore(struct supervisor *supervisor, const char *address, int fd);
/* After the last of those. */
void sockets_find_users(struct supervisor *supervisor);
