#include "probe/notify.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/un.h>

#include "base/memory.h"
#include "loop/descriptors.h"

enum { LONGEST_MESSAGE = 4096, MESSAGES_PER_TURN = 64 };

/* A leading @ stands for the abstract namespace. Returns the length, or 0. */
static socklen_t parse_address(const char *text, struct sockaddr_un *address)
{
    size_t length = strlen(text);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (length == 0 || length > sizeof address->sun_path)
        return 0;
    memcpy(address->sun_path, text, length);
    if (text[0] == '@')
        address->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

void notify_receive(struct notify_socket *socket)
{
    for (int count = 0; count < MESSAGES_PER_TURN && fd_watch_is_open(&socket->watch); count++) {
        char lines[1 + LONGEST_MESSAGE + 1] = "\n";
        /* With no room for descriptors, any that are sent are closed, which is what a barrier waits for. */
        alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
        struct msghdr message = {.msg_iov = &(struct iovec){lines + 1, LONGEST_MESSAGE},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        ssize_t length = recvmsg(socket->watch.fd, &message, MSG_CMSG_CLOEXEC);
        if (length < 0)
            return;
        lines[1 + length] = '\n';
        const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        if (header && header->cmsg_type == SCM_CREDENTIALS &&
            memmem(lines, (size_t)length + 2, "\nREADY=1\n", strlen("\nREADY=1\n"))) {
            struct ucred sender;
            memcpy(&sender, CMSG_DATA(header), sizeof sender);
            socket->on_ready(socket, sender.pid, sender.uid);
        }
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
    socklen_t length = parse_address(address, &name);
    int fd = descriptor_keep(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
                    bind(fd, (struct sockaddr *)&name, length) < 0)) {
        int error = errno;
        close_descriptor(&fd);
        return -error;
    }
    return fd_watch_open(&listener->watch, fd, UV_READABLE, on_readable);
}

void notify_send(const char *address, const char *message)
{
    struct sockaddr_un name;
    socklen_t length = address ? parse_address(address, &name) : 0;
    AUTO_CLOSE int fd = length ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0)
        sendto(fd, message, strlen(message), MSG_DONTWAIT, (struct sockaddr *)&name, length);
}
