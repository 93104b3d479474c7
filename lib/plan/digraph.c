#include "plan/digraph.h"

#include <igraph.h>
#include <stdio.h>
#include <unistd.h>

#include "base/containers.h"

#define AUTO_VECTOR AUTO(igraph_vector_int_destroy)

/* Our graphs are valid, so only memory can be lacking, and that ends the program everywhere else too. */
static void exit_on_error(igraph_error_t error)
{
    if (error == IGRAPH_SUCCESS)
        return;
    fprintf(stderr, "coppice: igraph failed: %s\n", igraph_strerror(error));
    _exit(1);
}

static igraph_vector_int_t vector_new(igraph_integer_t size)
{
    igraph_vector_int_t vector;
    exit_on_error(igraph_vector_int_init(&vector, size));
    return vector;
}

static int *ints_of(const igraph_vector_int_t *vector)
{
    int *ints = ints_filled((size_t)igraph_vector_int_size(vector), 0);
    for (ptrdiff_t i = 0; i < arrlen(ints); i++)
        ints[i] = (int)VECTOR(*vector)[i];
    return ints;
}

int *ints_filled(size_t count, int value)
{
    int *ints = NULL;
    arrsetlen(ints, count);
    for (size_t i = 0; i < count; i++)
        ints[i] = value;
    return ints;
}

struct digraph *digraph_new(int vertex_count, const struct arc *arcs)
{
    struct digraph *graph = xcalloc(1, sizeof *graph);
    graph->waiters = xcalloc(arrlenu(arcs), sizeof *graph->waiters);
    graph->first_waiter = ints_filled((size_t)vertex_count + 1, 0);
    EACH (arc, arcs) {
        arrput(graph->arcs, arc);
        graph->first_waiter[arc.to]++;
    }
    for (int vertex = 1; vertex <= vertex_count; vertex++)
        graph->first_waiter[vertex] += graph->first_waiter[vertex - 1];
    EACH (arc, arcs)
        graph->waiters[--graph->first_waiter[arc.to]] = arc.from;
    return graph;
}

void digraph_release(struct digraph **graph)
{
    if (!*graph)
        return;
    if ((*graph)->igraph)
        igraph_destroy((*graph)->igraph);
    free((*graph)->igraph);
    free((*graph)->waiters);
    arrfree((*graph)->first_waiter);
    arrfree((*graph)->arcs);
    free(*graph);
    *graph = NULL;
}

static const igraph_t *as_igraph(struct digraph *graph)
{
    if (graph->igraph)
        return graph->igraph;
    /* By default igraph aborts on an error, such as a cycle, and prints a warning where there is no path. */
    igraph_set_error_handler(igraph_error_handler_ignore);
    igraph_set_warning_handler(igraph_warning_handler_ignore);

    AUTO_VECTOR igraph_vector_int_t ends = vector_new(2 * arrlen(graph->arcs));
    EACH (arc, graph->arcs) {
        VECTOR(ends)[2 * arc_index] = arc.from;
        VECTOR(ends)[2 * arc_index + 1] = arc.to;
    }
    graph->igraph = xcalloc(1, sizeof(igraph_t));
    exit_on_error(igraph_empty(graph->igraph, arrlen(graph->first_waiter) - 1, IGRAPH_DIRECTED));
    exit_on_error(igraph_add_edges(graph->igraph, &ends, NULL));
    return graph->igraph;
}

bool digraph_sort(struct digraph *graph, int **order)
{
    /* igraph would let an arc from a vertex to itself pass. */
    EACH (arc, graph->arcs)
        if (arc.from == arc.to)
            return false;

    /* Along the arcs is the faster way, since those that leave a vertex were added together. */
    AUTO_VECTOR igraph_vector_int_t sorted = vector_new(0);
    igraph_error_t error = igraph_topological_sorting(as_igraph(graph), &sorted, IGRAPH_OUT);
    igraph_bool_t is_acyclic = true;
    if (error) /* its manual does not say which error a cycle gives */
        exit_on_error(igraph_is_dag(as_igraph(graph), &is_acyclic));
    if (!is_acyclic)
        return false;
    exit_on_error(error);
    igraph_vector_int_reverse(&sorted); /* cannot fail, and since igraph 1.0 returns nothing */
    *order = ints_of(&sorted);
    return true;
}

int *digraph_sort_preferring(const struct digraph *graph, const int *preferred)
{
    AUTO_ARRAY int *awaited = ints_filled(arrlenu(preferred), 0);
    EACH (arc, graph->arcs)
        awaited[arc.from]++;
    AUTO_ARRAY int *rank = ints_filled(arrlenu(preferred), 0);
    EACH (vertex, preferred)
        rank[vertex] = (int)vertex_index;

    /* The heap holds only those that had to be passed over and have become free since: mostly none. */
    AUTO(igraph_heap_min_int_destroy) igraph_heap_min_int_t overdue;
    exit_on_error(igraph_heap_min_int_init(&overdue, 0));
    int *order = NULL;
    EACH (next, preferred) {
        if (awaited[next] == 0)
            exit_on_error(igraph_heap_min_int_push(&overdue, next_index));
        while (!igraph_heap_min_int_empty(&overdue)) {
            int vertex = preferred[igraph_heap_min_int_delete_top(&overdue)];
            arrput(order, vertex);
            EACH_WAITER (waiter, graph, vertex)
                if (--awaited[*waiter] == 0 && rank[*waiter] <= next_index)
                    exit_on_error(igraph_heap_min_int_push(&overdue, rank[*waiter]));
        }
    }
    return order;
}

static int *components(struct digraph *graph, igraph_connectedness_t kind)
{
    AUTO_VECTOR igraph_vector_int_t membership = vector_new(0);
    exit_on_error(igraph_connected_components(as_igraph(graph), &membership, NULL, NULL, kind));
    return ints_of(&membership);
}

int *digraph_weak_components(struct digraph *graph)
{
    return components(graph, IGRAPH_WEAK);
}

int *digraph_strong_components(struct digraph *graph)
{
    return components(graph, IGRAPH_STRONG);
}

int *digraph_path(struct digraph *graph, int from, int to)
{
    AUTO_VECTOR igraph_vector_int_t arcs = vector_new(0);
    /* With no weights this is igraph_get_shortest_path, whose parameters differ between 0.10 and 1.0. */
    exit_on_error(
        igraph_get_shortest_path_dijkstra(as_igraph(graph), NULL, &arcs, from, to, NULL, IGRAPH_OUT));
    return ints_of(&arcs);
}
