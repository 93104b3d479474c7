#include "loop/unix_socket.h"

#include <stdalign.h>
#include <stddef.h>
#include <string.h>

socklen_t unix_socket_address(const char *text, struct sockaddr_un *out)
{
    size_t length = strlen(text);
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (length == 0 || length > sizeof out->sun_path)
        return 0;
    memcpy(out->sun_path, text, length);
    if (text[0] == '@')
        out->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

int unix_socket_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

int unix_socket_peer(int fd, struct peer *out)
{
    struct ucred credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}) < 0)
        return -1;
    *out = (struct peer){credentials.pid, credentials.uid};
    return 0;
}

int unix_socket_identify_senders(int fd)
{
    return setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
}

ssize_t unix_socket_receive(int fd, void *bytes, size_t size, struct peer *sender)
{
    struct ucred credentials;
    /* There is no room for descriptors, so the kernel closes them. */
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof credentials)];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    if (length < 0)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_CREDENTIALS)
        return 0;
    memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
    *sender = (struct peer){credentials.pid, credentials.uid};
    return length;
}
