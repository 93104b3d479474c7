/* A message of sd_notify(3), through a socket. */
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

#include "base/file.h"
#include "fuzz.h"
#include "probe/notify.h"

static void on_message(void *count, const struct notification *message)
{
    REQUIRE(message->extension >= 0 && !(message->status && strchr(message->status, '\n')));
    ++*(int *)count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2], count = 0;
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 && unix_socket_identify_senders(ends[0]) == 0);
    AUTO_CLOSE int service = ends[1];
    struct notify_listener *listener =
        notify_resume((struct notify_sockets){.fds = {ends[0], -1, -1}}, on_message, &count);
    REQUIRE(send(service, data, size, 0) == (ssize_t)size);
    notify_receive(listener);
    REQUIRE(count == 1);
    notify_close(&listener);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    return 0;
}
