/* The first step from graph to tree: each outermost group, written or shared, becomes one vertex. */
#pragma once

#include "plan/digraph.h"
#include "spec/spec.h"

/* Vertices are numbered in file order. All three are growing arrays. */
struct vertices {
    int *of_entry;
    int *first_entry; /* of each vertex: its service, its outermost group, or the first who shares state */
    int *next_sharer; /* by entry: the next member of its shared group, or UNSET */
};

struct vertices vertices_merge(const struct spec *spec);
void vertices_release(struct vertices *vertices);

static inline bool vertex_is_shared(const struct vertices *vertices, int vertex)
{
    return vertices->next_sharer[vertices->first_entry[vertex]] != UNSET;
}
