#include "loop/blocking.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

int blocking_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    int result;
    do
        result = poll(fds, count, timeout_ms);
    while (result < 0 && errno == EINTR);
    return result;
}

ssize_t blocking_read(int fd, void *bytes, size_t size)
{
    ssize_t result;
    do
        result = read(fd, bytes, size);
    while (result < 0 && errno == EINTR);
    return result;
}

ssize_t blocking_send(int fd, const void *bytes, size_t length)
{
    ssize_t result;
    do
        result = send(fd, bytes, length, MSG_NOSIGNAL);
    while (result < 0 && errno == EINTR);
    return result;
}

int blocking_wait_unless_hangup(int fd, int socket, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = fd, .events = POLLIN}, {.fd = socket, .events = POLLRDHUP}};
    if (blocking_poll(watched, COUNT_OF(watched), timeout_ms) == 0)
        return -ETIMEDOUT;
    return watched[0].revents && !watched[1].revents ? 0 : -ECANCELED;
}
