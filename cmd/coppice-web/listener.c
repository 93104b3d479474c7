#include "listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/memory.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

static bool is_port(const char *text)
{
    return *text && !text[strspn(text, DIGITS)] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

/* As host_of_authority; `port` is NULL if there is none. */
static char *split(const char *authority, const char **port)
{
    bool bracketed = authority[0] == '[';
    const char *host = authority + bracketed;
    size_t length = strspn(host, bracketed ? NAME_CHARACTERS ":" : NAME_CHARACTERS);
    if (!length || (bracketed && host[length] != ']'))
        return NULL;
    const char *rest = host + length + bracketed;
    if (*rest && (*rest != ':' || !is_port(rest + 1)))
        return NULL;
    *port = *rest ? rest + 1 : NULL;
    return xasprintf("%.*s", (int)length, host);
}

char *host_of_authority(const char *authority)
{
    return split(authority, &(const char *){NULL});
}

struct endpoint {
    char host[NI_MAXHOST], port[NI_MAXSERV];
};

static struct endpoint endpoint_of(int fd)
{
    struct endpoint endpoint = {0};
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, endpoint.host, sizeof endpoint.host, endpoint.port,
                    sizeof endpoint.port, NI_NUMERICHOST | NI_NUMERICSERV);
    return endpoint;
}

char *host_of_socket(int fd)
{
    /* A socket on [::] takes IPv4 too, and writes those addresses with this prefix. */
    static const char mapped[] = "::ffff:";
    struct endpoint endpoint = endpoint_of(fd);
    return xstrdup(endpoint.host + (strncmp(endpoint.host, mapped, strlen(mapped)) ? 0 : strlen(mapped)));
}

bool host_is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return !strcmp(host, "::1") || !strcasecmp(host, "localhost");
}

static char *url_of(struct endpoint endpoint)
{
    bool is_wildcard = !strcmp(endpoint.host, "0.0.0.0") || !strcmp(endpoint.host, "::");
    const char *host = is_wildcard ? "127.0.0.1" : endpoint.host;
    return xasprintf(strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, endpoint.port);
}

/* Returns the socket, or a negative errno. */
static int listen_on(const struct addrinfo *address)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        (address->ai_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int))) ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_descriptor(&fd);
}

enum exit_code web_listener_open(struct listener *out, const char *address)
{
    const char *bare_port = address + (address[0] == ':'), *port = NULL;
    AUTO_FREE char *whole = is_port(bare_port) ? xasprintf("127.0.0.1:%s", bare_port) : xstrdup(address);
    AUTO_FREE char *host = split(whole, &port);
    if (!port) {
        fprintf(stderr, "coppice: --listen wants HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080, not '%s'\n",
                address);
        return EXIT_USAGE;
    }

    struct addrinfo *found;
    int error = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    int fd = -EADDRNOTAVAIL;
    if (!error) {
        for (struct addrinfo *each = found; each && (fd == -EADDRNOTAVAIL || fd == -EAFNOSUPPORT);
             each = each->ai_next)
            fd = listen_on(each);
        freeaddrinfo(found);
    }
    if (fd < 0) {
        fprintf(stderr, "coppice: cannot listen on %s: %s\n", whole,
                error ? gai_strerror(error) : strerror(-fd));
        return EXIT_FAILED;
    }
    struct endpoint endpoint = endpoint_of(fd);
    *out = (struct listener){fd, xstrdup(host), url_of(endpoint), host_is_loopback(endpoint.host)};
    return EXIT_DONE;
}

void listener_release(struct listener *listener)
{
    free(listener->host);
    free(listener->url);
}
