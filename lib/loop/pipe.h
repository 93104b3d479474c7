/* Looking into a pipe, and resizing it. */
#pragma once

#include <sys/types.h>

/* As read, but leaves the bytes in the pipe. Never blocks. */
ssize_t pipe_peek(int fd, char *bytes, size_t size);
/* The number of bytes waiting to be read. */
int pipe_unread(int fd);
/* The pipe keeps its capacity if the system refuses. */
void pipe_set_capacity(int fd, int bytes);
