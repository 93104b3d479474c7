/* Both ends of systemd's notification protocol, as in sd_notify(3). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/quantity.h"
#include "loop/unix_socket.h"

struct notification {
    struct peer sender; /* any process may send, so the owner must check it */
    bool is_ready;
    bool is_alive, has_failed; /* WATCHDOG=1 and WATCHDOG=trigger */
    millis extension;          /* from EXTEND_TIMEOUT_USEC; or 0 */
    const char *status;        /* or NULL */
};

struct notify_listener;

/* It must not close the listener. */
typedef void notify_callback(void *context, const struct notification *message);

/* The address follows from the stack's salt and the slot's name, so a later supervisor listens at the same.
 * NULL and errno on failure. */
struct notify_listener *notify_listen(uint64_t salt, const char *slot, bool is_adopted,
                                      notify_callback *on_message, void *context);
/* The value for NOTIFY_SOCKET. */
const char *notify_address(const struct notify_listener *listener);
/* Handles the messages that have arrived. `listener` may be NULL. */
void notify_receive(struct notify_listener *listener);
/* Frees `*listener`, which may be NULL, and sets it to NULL. */
void notify_close(struct notify_listener **listener);
/* Removes the sockets that a killed supervisor has left. */
void notify_remove_stale(uint64_t salt);

/* To carry a listener across an exec. */
enum { NOTIFY_SOCKET_KINDS = 3 };
struct notify_sockets {
    char *address;
    int fds[NOTIFY_SOCKET_KINDS]; /* or -1 */
};
/* `listener` may be NULL. */
struct notify_sockets notify_list(const struct notify_listener *listener);
/* Takes over the address. */
struct notify_listener *notify_resume(struct notify_sockets list, notify_callback *on_message, void *context);

/* Does nothing if `address` is NULL. */
void notify_send(const char *address, const char *message);
