/* Looks up host names, each on a thread of its own. libuv's pool of threads will not do: two slow names would
 * hold up all others, and the program could not exit before they had ended. */
#pragma once

#include <netdb.h>

/* A zeroed query is idle. */
struct host_query {
    /* `status` is that of getaddrinfo, and with EAI_SYSTEM `error` is an errno. `found` is only lent. */
    void (*on_answer)(struct host_query *query, int status, int error, const struct addrinfo *found);
    struct lookup *lookup;
    struct host_query *prev, *next;
};

/* Shares any lookup of the same name that is under way. 0, or a negative errno. */
int resolver_ask(struct host_query *query, const char *host);
/* The query gets no answer, and may be freed. */
void resolver_cancel(struct host_query *query);
