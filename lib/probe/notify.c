#include "probe/notify.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "loop/descriptors.h"
#include "loop/unix_socket.h"

enum { MAX_MESSAGE_SIZE = 4096, MESSAGES_PER_BATCH = 64 };

void notify_receive(struct notify_socket *socket)
{
    for (int count = 0; count < MESSAGES_PER_BATCH && fd_watch_is_open(&socket->watch); count++) {
        char lines[1 + MAX_MESSAGE_SIZE + 1] = "\n";
        struct peer sender;
        /* This closes any descriptor that is sent along, which is the answer that BARRIER=1 waits for. */
        ssize_t length = unix_socket_receive(socket->watch.fd, lines + 1, MAX_MESSAGE_SIZE, &sender);
        if (length < 0)
            return;
        lines[1 + length] = '\n';
        if (memmem(lines, (size_t)length + 2, "\nREADY=1\n", strlen("\nREADY=1\n")))
            socket->on_ready(socket, sender.pid, sender.uid);
    }
}

static void on_readable(struct fd_watch *watch, int events)
{
    (void)events;
    notify_receive(CONTAINER_OF(watch, struct notify_socket, watch));
}

int notify_listen(struct notify_socket *listener, const char *address)
{
    struct sockaddr_un name;
    socklen_t length = unix_socket_address(address, &name);
    int fd = descriptor_keep(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (fd >= 0 && (unix_socket_identify_senders(fd) < 0 || bind(fd, (struct sockaddr *)&name, length) < 0)) {
        int error = errno;
        close_descriptor(&fd);
        return -error;
    }
    return fd_watch_open(&listener->watch, fd, UV_READABLE, on_readable);
}

void notify_send(const char *address, const char *message)
{
    struct sockaddr_un name;
    socklen_t length = address ? unix_socket_address(address, &name) : 0;
    AUTO_CLOSE int fd = length ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0)
        sendto(fd, message, strlen(message), MSG_DONTWAIT, (struct sockaddr *)&name, length);
}
