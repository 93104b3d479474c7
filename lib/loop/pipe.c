#include "loop/pipe.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

ssize_t pipe_peek(int fd, char *bytes, size_t size)
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC | O_NONBLOCK) < 0)
        return -1;
    ssize_t length = tee(fd, copy[1], size, SPLICE_F_NONBLOCK) > 0 ? read(copy[0], bytes, size) : -1;
    close(copy[0]);
    close(copy[1]);
    return length;
}

int pipe_unread(int fd)
{
    int count = 0;
    ioctl(fd, FIONREAD, &count);
    return count;
}

void pipe_set_capacity(int fd, int bytes)
{
    fcntl(fd, F_SETPIPE_SZ, bytes);
}
