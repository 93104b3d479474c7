/* Who listens on a TCP port or a Unix socket, from the kernel's tables for this network namespace. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"

struct listener {
    uint64_t inode; /* names the socket for as long as it exists */
    int port;
    char address[INET6_ADDRSTRLEN];
};

/* A growing array of the sockets that listen on this TCP port or, if it is 0, on any. */
struct listener *listeners_on_port(int port);
/* Whether it takes connections to 127.0.0.1 or ::1. */
bool listener_serves_localhost(const struct listener *listener);
/* The inode of the socket that listens at this path, spelled as it was bound, or at this @NAME; or 0. */
uint64_t listener_at_path(const char *path);

struct socket_holder {
    pid_t pid;          /* 0 if none can be seen, as another user's cannot */
    char *program;      /* NULL without a pid */
    char *folder;       /* where it works; or NULL */
    char *state_folder; /* of the stack that it belongs to; or NULL */
    char *service;      /* the service or instance; NULL also for a stack's supervisor */
};

/* A process that has the socket open: this one, if it has. It may search all processes, so it is slow. */
struct socket_holder socket_holder_find(uint64_t inode);
/* Appends "nginx (pid 7, in /srv)", and its service and stack if it has any. */
void socket_holder_describe(const struct socket_holder *holder, struct text *out);
void socket_holder_release(struct socket_holder *holder);
