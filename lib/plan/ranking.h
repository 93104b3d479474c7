/* The second step from graph to tree: the order of the vertices, and where the graph splits into parts. */
#pragma once

#include "plan/digraph.h"

/* All are growing arrays, and all but `order` are indexed by vertex. */
struct ranking {
    int *order;  /* heaviest first, and a dependency always before its dependents */
    int *domain; /* its weakly connected component */
    /* Remove the vertices in order. `previous` is the vertex whose removal makes this one the first of its
     * connected part, or UNSET for the first of a domain. `parts` is the number of parts left when this one
     * is removed from its own. */
    int *previous, *parts;
};

/* `sorted` is any topological order of `needs`. */
struct ranking ranking_compute(struct digraph *needs, const int *sorted);
void ranking_release(struct ranking *ranking);
