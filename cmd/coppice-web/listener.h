/* The listening socket, and the ways in which its address is written. */
#pragma once

#include <stdbool.h>

#include "base/exit_code.h"

struct listener {
    int fd;
    char *host; /* as the user gave it */
    char *url;  /* with the port that it really has */
    bool is_loopback;
};

/* Listens on HOST:PORT, [IPV6]:PORT or PORT. Returns an exit code, after saying what went wrong. */
enum exit_code web_listener_open(struct listener *out, const char *address);
/* Leaves the socket open: the server takes it over. */
void listener_release(struct listener *listener);

/* The HOST of HOST or HOST:PORT, without brackets, which the caller frees; NULL if the text is neither. */
char *host_of_authority(const char *authority);
/* The address of our end of a socket, as it would be typed; the caller frees it. */
char *host_of_socket(int fd);
bool host_is_loopback(const char *host);
