#include "control/guard.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "loop/blocking.h"
#include "loop/paths.h"
#include "loop/unix_socket.h"

enum { REPAIR_TIMEOUT_MS = 2000 };

/* Containers that share a network may use one path for different folders. */
static socklen_t guard_address(const char *state_folder, struct sockaddr_un *out)
{
    AUTO_FREE char *name = xasprintf("@coppice/%u/%" PRIu64 "/%016" PRIx64, geteuid(), path_namespace(0),
                                     hash_string(HASH_START, state_folder));
    return unix_socket_address(name, out);
}

/* Any user can take any such name, so only one's own counts. */
static int connect_to_own(const char *state_folder)
{
    struct sockaddr_un address;
    socklen_t length = guard_address(state_folder, &address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct peer peer;
    bool is_own = fd >= 0 && connect(fd, (struct sockaddr *)&address, length) == 0 &&
                  unix_socket_peer(fd, &peer) == 0 && peer.uid == geteuid();
    return is_own ? take_descriptor(&fd) : -1;
}

int guard_take(const char *state_folder)
{
    struct sockaddr_un address;
    socklen_t length = guard_address(state_folder, &address);
    for (int attempt = 0; attempt < 2; attempt++) { /* its holder may be just ending */
        AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, SOMAXCONN) == 0)
            return take_descriptor(&fd);
        if (errno != EADDRINUSE)
            return -errno;
        AUTO_CLOSE int holder = connect_to_own(state_folder);
        if (holder >= 0)
            return -EBUSY;
    }
    return -EADDRINUSE;
}

bool guard_ask_for_repair(const char *state_folder)
{
    AUTO_CLOSE int fd = connect_to_own(state_folder);
    return fd >= 0 && blocking_poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, REPAIR_TIMEOUT_MS) > 0;
}
