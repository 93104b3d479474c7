/* Holds the connections that were seen between services against the edges that the file declares. */
#pragma once

#include "plan/plan.h"

/* Between entries of the spec. */
struct pairing {
    int from, to;
};

struct traffic_use {
    struct pairing key;
    const char *value; /* the first address at which it was seen */
};

struct traffic {
    const struct plan *plan;
    struct traffic_use *uses; /* a map */
    /* By entry. Its connections could be seen; it was seen to listen. */
    bool *is_watched, *is_server;
    struct arena arena;
};

struct traffic traffic_new(const struct plan *plan);
void traffic_add(struct traffic *traffic, int from, int to, const char *address);
void traffic_release(struct traffic *traffic);

struct undeclared_use {
    struct pairing pairing;
    const char *address;
    const char *line; /* that would declare it, in the traffic's arena; NULL if that would make a cycle */
};

/* Those that neither a chain of edges nor shared state declares. Both are growing arrays, in file order. */
struct undeclared_use *traffic_undeclared(struct traffic *traffic);
/* The edges from what was watched to a server, along which nothing was seen. */
struct pairing *traffic_unseen(const struct traffic *traffic);
