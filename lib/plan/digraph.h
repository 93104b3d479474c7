/* A directed graph on the numbers from 0, and igraph's algorithms on it. An arc leads from a vertex that
 * waits to the one it waits for. Every array that is returned is a growing array, which the caller frees. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct arc {
    int from, to;
};

struct digraph {
    /* The waiters of each vertex lie together, up to those of the next. igraph reaches each neighbour through
     * two tables, which on a large graph costs as much as parsing the file. */
    int *waiters, *first_waiter;
    struct arc *arcs;
    void *igraph; /* an igraph_t, which has no tag to declare; made when it is first needed */
};

/* Visits the vertex at the start of each arc that leads to this one. */
#define EACH_WAITER(waiter, graph, vertex)                                                                   \
    for (const int *(waiter) = (graph)->waiters + (graph)->first_waiter[vertex];                             \
         (waiter) < (graph)->waiters + (graph)->first_waiter[(vertex) + 1]; (waiter)++)

#define AUTO_DIGRAPH AUTO(digraph_release)

/* `arcs` is a growing array; an arc is known by its index in it. */
struct digraph *digraph_new(int vertex_count, const struct arc *arcs);
void digraph_release(struct digraph **graph);

/* Every vertex, after all that it waits for. False if there is a cycle. */
bool digraph_sort(struct digraph *graph, int **order);
/* The same, for a graph without cycles, always taking next the earliest in `preferred` that may come next. */
int *digraph_sort_preferring(const struct digraph *graph, const int *preferred);

/* For each vertex, the number of its component; no number reaches that of the vertices. */
int *digraph_weak_components(struct digraph *graph);
int *digraph_strong_components(struct digraph *graph);

/* The arcs of a shortest path; none if there is no path. */
int *digraph_path(struct digraph *graph, int from, int to);

/* A growing array of `count` times `value`. */
int *ints_filled(size_t count, int value);
