#include "loop/resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "loop/fd_watch.h"

struct lookup {
    char *host;
    struct host_query *queries;
    struct lookup *prev, *next;
    pthread_t thread;
    struct fd_watch end; /* of a pipe, which the thread closes when it is done */

    /* These are the thread's until it has been joined. */
    int pipe_fd, status, error;
    struct addrinfo *found;
};

static struct lookup *under_way;

static void *look_up(void *argument)
{
    struct lookup *lookup = argument;
    lookup->status =
        getaddrinfo(lookup->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &lookup->found);
    lookup->error = errno;
    close_descriptor(&lookup->pipe_fd);
    return NULL;
}

static void free_lookup(struct lookup *lookup)
{
    fd_watch_close(&lookup->end);
    close_descriptor(&lookup->pipe_fd);
    if (lookup->found)
        freeaddrinfo(lookup->found);
    free(lookup->host);
    free(lookup);
}

static void on_end(struct fd_watch *watch, int events)
{
    (void)events;
    struct lookup *lookup = CONTAINER_OF(watch, struct lookup, end);
    pthread_join(lookup->thread, NULL);
    DL_DELETE(under_way, lookup);
    while (lookup->queries) {
        struct host_query *query = lookup->queries;
        resolver_cancel(query);
        query->on_answer(query, lookup->status, lookup->error, lookup->found);
    }
    free_lookup(lookup);
}

static int begin_lookup(const char *host, struct lookup **out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    struct lookup *lookup = xcalloc(1, sizeof *lookup);
    *lookup = (struct lookup){.host = xstrdup(host), .pipe_fd = ends[1]};
    int error = fd_watch_open(&lookup->end, ends[0], UV_READABLE, on_end);
    if (error || (error = -pthread_create(&lookup->thread, NULL, look_up, lookup))) {
        free_lookup(lookup);
        return error;
    }
    DL_APPEND(under_way, lookup);
    *out = lookup;
    return 0;
}

int resolver_ask(struct host_query *query, const char *host)
{
    struct lookup *lookup = under_way;
    while (lookup && strcmp(lookup->host, host) != 0)
        lookup = lookup->next;
    int error = lookup ? 0 : begin_lookup(host, &lookup);
    query->lookup = lookup;
    if (lookup)
        DL_APPEND(lookup->queries, query);
    return error;
}

void resolver_cancel(struct host_query *query)
{
    if (query->lookup)
        DL_DELETE(query->lookup->queries, query);
    query->lookup = NULL;
}
