#include "loop/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "loop/descriptors.h"
#include "loop/unix_socket.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_storage storage;
    };
    socklen_t length; /* 0 if there is no such address */
};

static struct address resolve(const char *host_or_path, int port)
{
    struct address address = {.storage = {0}};
    if (!port) {
        address.length = unix_socket_address(host_or_path, &address.local);
        return address;
    }
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    if (getaddrinfo(host_or_path, service, &hints, &found) == 0) {
        address.length = found->ai_addrlen;
        memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
    }
    return address;
}

static bool is_socket_file(const char *path)
{
    struct stat about;
    return lstat(path, &about) == 0 && S_ISSOCK(about.st_mode);
}

void listener_remove_path(const char *path)
{
    struct address address = resolve(path, 0);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (is_socket_file(path) && connect(fd, &address.any, address.length) < 0 && errno == ECONNREFUSED)
        unlink(path);
}

static void set_option(int fd, int option)
{
    setsockopt(fd, SOL_SOCKET, option, &(int){1}, sizeof(int));
}

static int bind_path(int fd, const char *path, const struct address *address, bool joins)
{
    if (joins && is_socket_file(path))
        unlink(path);
    listener_remove_path(path);
    if (bind(fd, &address->any, address->length) < 0)
        return errno == EADDRINUSE && !is_socket_file(path) ? -EEXIST : -errno;
    /* As open as a port on loopback: its folder decides who can reach it. */
    return fchmodat(AT_FDCWD, path, 0666, AT_SYMLINK_NOFOLLOW) < 0 || listen(fd, INT_MAX) < 0 ? -errno : 0;
}

static int bind_port(int fd, const struct address *address, bool joins)
{
    set_option(fd, SO_REUSEADDR);
    if (joins)
        set_option(fd, SO_REUSEPORT);
    if (bind(fd, &address->any, address->length) < 0 || listen(fd, INT_MAX) < 0)
        return -errno;
    /* Only now, so that a port in use is an error, and yet a later supervisor can join. */
    set_option(fd, SO_REUSEPORT);
    return 0;
}

int listener_open(const char *host_or_path, int port, bool joins)
{
    struct address address = resolve(host_or_path, port);
    if (!address.length)
        return -EADDRNOTAVAIL;
    int fd = descriptor_keep(socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fd < 0)
        return -errno;
    int error = port ? bind_port(fd, &address, joins) : bind_path(fd, host_or_path, &address, joins);
    if (error)
        close(fd);
    return error ? error : fd;
}

void listener_renew(int fd)
{
    listen(fd, INT_MAX);
}

bool listener_has_address(int fd, const char *host_or_path, int port)
{
    int listens = 0;
    struct address actual = {.storage = {0}, .length = sizeof actual.storage};
    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) < 0 || !listens ||
        getsockname(fd, &actual.any, &actual.length) < 0)
        return false;
    struct address wanted = resolve(host_or_path, port);
    return wanted.length && memcmp(&wanted.any, &actual.any, actual.length) == 0;
}

static bool is_in_use(const char *host, int port)
{
    struct address address = resolve(host, port);
    AUTO_CLOSE int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    set_option(fd, SO_REUSEADDR);
    return bind(fd, &address.any, address.length) < 0 && errno == EADDRINUSE;
}

bool port_is_free(int port)
{
    return !is_in_use("0.0.0.0", port) && !is_in_use("::", port);
}

struct port_range ephemeral_ports(void)
{
    AUTO_TEXT struct text text = {0};
    if (file_read(AT_FDCWD, "/proc/sys/net/ipv4/ip_local_port_range", 64, &text) < 0)
        return (struct port_range){32768, 60999};
    char *rest;
    int first = (int)strtol(text_string(&text), &rest, 10);
    return (struct port_range){first, (int)strtol(rest, NULL, 10)};
}
