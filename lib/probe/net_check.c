#include "probe/net_check.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "loop/descriptors.h"
#include "loop/fd_watch.h"
#include "loop/resolver.h"
#include "loop/timer.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum { MAX_HEAD_SIZE = 16 * 1024, MAX_READ = 1024 * 1024, BODY_TIMEOUT_MS = 50 };

struct net_check {
    const struct probe_spec *spec;
    net_check_callback *on_done;
    void *context;

    struct host_query query;
    union address *addresses; /* those yet to be tried, the next one last */
    struct timer timer;       /* starts the check, and later limits the wait for the response's body */
    struct fd_watch socket;
    bool is_connected;
    int error; /* of the first address, unless a later one could not be tried */
    struct text head;
    size_t received;
};

void net_check_cancel(struct net_check **check_pointer)
{
    struct net_check *check = *check_pointer;
    if (!check)
        return;
    resolver_cancel(&check->query);
    timer_cancel(&check->timer);
    fd_watch_close(&check->socket);
    arrfree(check->addresses);
    text_release(&check->head);
    free(check);
    *check_pointer = NULL;
}

static void finish_because(struct net_check *check, const char *failure, int error)
{
    net_check_callback *on_done = check->on_done;
    void *context = check->context;
    net_check_cancel(&check);
    on_done(context, failure, error);
}

static void finish(struct net_check *check, const char *failure)
{
    finish_because(check, failure, 0);
}

static void finish_with_error(struct net_check *check, int error)
{
    finish_because(check, strerror(error), error);
}

/* The final status of a response, after any 1xx; 0 if it is incomplete, and -1 if it is not HTTP. */
static int parse_status(const char *head)
{
    for (const char *end; (end = strchr(head, '\n')); head = end + strlen("\r\n\r\n")) {
        const char *space = memchr(head, ' ', (size_t)(end - head));
        long status = strncmp(head, "HTTP/", strlen("HTTP/")) == 0 && space ? strtol(space, NULL, 10) : 0;
        if (status < 100 || status > 999)
            return -1;
        if (status >= 200)
            return (int)status;
        if (!(end = strstr(head, "\r\n\r\n")))
            break;
    }
    return 0;
}

static void finish_with_response(struct net_check *check)
{
    int status = parse_status(text_string(&check->head));
    struct label failure;
    snprintf(failure.text, sizeof failure.text, "status %d", status);
    if (status <= 0)
        finish(check,
               check->received ? "the answer is not HTTP" : "the connection was closed without an answer");
    else
        finish(check, status < 400 ? NULL : failure.text);
}

static bool has_status(const struct net_check *check)
{
    return parse_status(text_string(&check->head)) != 0;
}

void net_check_time_out(struct net_check *check)
{
    if (has_status(check))
        finish_with_response(check);
    else
        finish(check, check->query.lookup ? "the name was not resolved in time" : "no answer in time");
}

static void on_body_timeout(struct timer *timer)
{
    finish_with_response(CONTAINER_OF(timer, struct net_check, timer));
}

/* The response is read to its end, or the server would log a reset connection at every probe. */
static void on_response(struct fd_watch *socket, int events)
{
    (void)events;
    struct net_check *check = CONTAINER_OF(socket, struct net_check, socket);
    char bytes[4096];
    ssize_t length = read(socket->fd, bytes, sizeof bytes);
    if (length < 0 && errno == EAGAIN)
        return;
    if (length > 0 && check->head.length < MAX_HEAD_SIZE)
        text_add(&check->head, bytes, (size_t)length);
    if (length <= 0 || (check->received += (size_t)length) > MAX_READ)
        finish_with_response(check);
    else if (has_status(check) && !timer_is_set(&check->timer))
        timer_set(&check->timer, BODY_TIMEOUT_MS, on_body_timeout);
}

static void send_request(struct net_check *check)
{
    const struct probe_spec *spec = check->spec;
    const char *host = spec->host ? spec->host : "localhost";
    AUTO_FREE char *request = xasprintf(strchr(host, ':') ? "GET %s HTTP/1.1\r\nHost: [%s]:%d\r\n%s\r\n"
                                                          : "GET %s HTTP/1.1\r\nHost: %s:%d\r\n%s\r\n",
                                        spec->target, host, spec->port,
                                        "User-Agent: coppice\r\nAccept: */*\r\nConnection: close\r\n");
    if (send(check->socket.fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        finish_with_error(check, errno);
    else
        fd_watch_await(&check->socket, UV_READABLE);
}

/* With nobody listening on a port in the ephemeral range, a socket now and then connects to itself. */
static int connection_error(int fd)
{
    int error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    union address ours = {0}, theirs = {0};
    socklen_t length = sizeof ours;
    if (!error && (getsockname(fd, &ours.any, &length) < 0 || getpeername(fd, &theirs.any, &length) < 0))
        return errno;
    if (error || memcmp(&ours, &theirs, length) != 0)
        return error;
    /* A normal close would leave the port in TIME_WAIT, and the server could not bind it. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    return ECONNREFUSED;
}

static int begin_connecting(union address address)
{
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, &address.any, sizeof address) == 0 || errno == EINPROGRESS)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

static void on_socket(struct fd_watch *socket, int events);

static void try_next_address(struct net_check *check)
{
    while (arrlen(check->addresses)) {
        int error =
            fd_watch_open(&check->socket, begin_connecting(arrpop(check->addresses)), UV_WRITABLE, on_socket);
        if (!error)
            return;
        check->error = check->error && !is_shortage(-error) ? check->error : -error;
    }
    finish_with_error(check, check->error);
}

static void on_socket(struct fd_watch *socket, int events)
{
    struct net_check *check = CONTAINER_OF(socket, struct net_check, socket);
    if (check->is_connected) {
        on_response(socket, events);
        return;
    }
    int error = connection_error(socket->fd);
    check->is_connected = !error;
    if (error) {
        check->error = check->error ? check->error : error;
        fd_watch_close(socket);
        try_next_address(check);
    } else if (check->spec->kind == PROBE_HTTP) {
        send_request(check);
    } else {
        finish(check, NULL);
    }
}

/* The addresses that need no DNS lookup, in reverse order of trying. */
static union address *literal_addresses(const struct probe_spec *spec)
{
    bool is_local = !spec->host || strcasecmp(spec->host, "localhost") == 0;
    union address *addresses = NULL, address;
    if (uv_ip6_addr(is_local ? "::1" : spec->host, spec->port, &address.v6) == 0)
        arrput(addresses, address);
    if (uv_ip4_addr(is_local ? "127.0.0.1" : spec->host, spec->port, &address.v4) == 0)
        arrput(addresses, address);
    return addresses;
}

static void on_resolved(struct host_query *query, int status, int error, const struct addrinfo *found)
{
    struct net_check *check = CONTAINER_OF(query, struct net_check, query);
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        union address address = {0};
        memcpy(&address, each->ai_addr, each->ai_addrlen);
        *(each->ai_family == AF_INET ? &address.v4.sin_port : &address.v6.sin6_port) =
            htons(check->spec->port);
        arrins(check->addresses, 0, address);
    }
    if (status == 0)
        try_next_address(check);
    else if (status == EAI_SYSTEM || status == EAI_MEMORY)
        finish_with_error(check, status == EAI_MEMORY ? ENOMEM : error);
    else
        finish(check, gai_strerror(status));
}

static void begin(struct timer *timer)
{
    struct net_check *check = CONTAINER_OF(timer, struct net_check, timer);
    check->addresses = literal_addresses(check->spec);
    if (check->addresses) {
        try_next_address(check);
        return;
    }
    check->query.on_answer = on_resolved;
    int error = resolver_ask(&check->query, check->spec->host);
    if (error)
        finish_with_error(check, -error);
}

struct net_check *net_check_start(const struct probe_spec *spec, net_check_callback *on_done, void *context)
{
    struct net_check *check = xcalloc(1, sizeof *check);
    *check = (struct net_check){.spec = spec, .on_done = on_done, .context = context};
    timer_set(&check->timer, 0, begin);
    return check;
}

static bool is_loopback(union address address)
{
    return address.any.sa_family == AF_INET ? ntohl(address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                            : IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
}

bool net_check_finds_listener(const struct probe_spec *spec)
{
    AUTO_ARRAY union address *addresses =
        spec->kind == PROBE_TCP || spec->kind == PROBE_HTTP ? literal_addresses(spec) : NULL;
    EACH (address, addresses) {
        /* On loopback, the handshake is over by the time that connect returns. */
        AUTO_CLOSE int fd = is_loopback(address) ? begin_connecting(address) : -1;
        if (fd >= 0 && !connection_error(fd))
            return true;
    }
    return false;
}
