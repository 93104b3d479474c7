/* The client side of the control socket. It blocks, and each function returns 0 or a negative errno. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "control/protocol.h"

struct client {
    int fd;
    pid_t supervisor; /* 0 if it is in another PID namespace */
    struct text received;
};

#define AUTO_CLIENT AUTO(client_close)
#define CLIENT_CLOSED ((struct client){.fd = -1})

/* -ENOENT or -ECONNREFUSED if no supervisor listens there; -EPERM if another user's does, unless we are root.
 */
int client_open(struct client *client, const char *state_folder);
void client_close(struct client *client);
/* Whether client_open would succeed. */
bool client_can_open(const char *state_folder);

/* Adds the protocol's version to the request. */
int client_send(struct client *client, json_t *request);
/* The next message. -ETIMEDOUT after `timeout_ms`, unless that is negative; -ECONNRESET at the end. */
int client_receive(struct client *client, int timeout_ms, json_t **out);
