/* Calls that block, for the clients, which have no event loop. Each is retried if a signal interrupts it. */
#pragma once

#include <poll.h>
#include <sys/types.h>

/* As poll, read and send. Sending raises no SIGPIPE. */
int blocking_poll(struct pollfd *fds, nfds_t count, int timeout_ms);
ssize_t blocking_read(int fd, void *bytes, size_t size);
ssize_t blocking_send(int fd, const void *bytes, size_t length);

/* Waits until `fd`, which may be -1, is readable. Returns 0, -ETIMEDOUT, or -ECANCELED once `socket` has been
 * shut down at either end. */
int blocking_wait_unless_hangup(int fd, int socket, int timeout_ms);
