#include "control/socket.h"

#include <stdio.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "control/address.h"
#include "loop/paths.h"

struct sockaddr_un socket_address(const char *state_folder, int folder_fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t room = sizeof address.sun_path;
    if ((size_t)snprintf(address.sun_path, room, "%s/" CONTROL_SOCKET, state_folder) >= room) {
        AUTO_FREE char *short_path = path_through_descriptor(folder_fd, CONTROL_SOCKET);
        snprintf(address.sun_path, room, "%s", short_path);
    }
    return address;
}
