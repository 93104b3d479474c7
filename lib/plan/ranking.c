#include "plan/ranking.h"

#include "base/containers.h"
#include "spec/spec.h"

static int heavier_first(const void *left, const void *right, void *weights)
{
    int a = *(const int *)left, b = *(const int *)right;
    const uint64_t *weight = weights;
    return weight[a] != weight[b] ? (weight[a] > weight[b] ? -1 : 1) : a - b;
}

static int *order_by_weight(struct digraph *needs, const int *sorted)
{
    size_t count = arrlenu(sorted);
    AUTO_FREE uint64_t *weight = xcalloc(count, sizeof *weight);
    AUTO_ARRAY int *counted_for = ints_filled(count, UNSET);
    bool saturated = false;
    for (size_t i = count; i-- > 0;) {
        int vertex = sorted[i];
        uint64_t sum = 1;
        EACH_WAITER (dependent, needs, vertex) {
            /* Several members of a group may each have an edge to it. */
            if (counted_for[*dependent] == vertex)
                continue;
            counted_for[*dependent] = vertex;
            if (__builtin_add_overflow(sum, weight[*dependent], &sum)) {
                sum = UINT64_MAX;
                saturated = true;
            }
        }
        weight[vertex] = sum;
    }

    int *order = NULL;
    for (int vertex = 0; vertex < (int)count; vertex++)
        arrput(order, vertex);
    if (count > 1)
        qsort_r(order, count, sizeof *order, heavier_first, weight);
    /* Unless the weights saturate, a dependency is heavier than its dependents. */
    if (!saturated)
        return order;
    AUTO_ARRAY int *preferred = order;
    return digraph_sort_preferring(needs, preferred);
}

static int find_first(int *towards_first, int vertex)
{
    while (towards_first[vertex] != UNSET) {
        int next = towards_first[vertex];
        if (towards_first[next] != UNSET)
            towards_first[vertex] = towards_first[next];
        vertex = next;
    }
    return vertex;
}

/* Looking for the parts after each removal would be quadratic. In reverse order parts only merge, so
 * union-find does it. */
static void find_parts(struct ranking *ranking, struct digraph *needs)
{
    size_t count = arrlenu(ranking->order);
    AUTO_ARRAY int *towards_first = ints_filled(count, UNSET);
    ranking->previous = ints_filled(count, UNSET);
    ranking->parts = ints_filled(count, 0);
    for (size_t i = count; i-- > 0;) {
        int vertex = ranking->order[i];
        EACH_WAITER (dependent, needs, vertex) {
            int first = find_first(towards_first, *dependent);
            if (first != vertex) {
                ranking->previous[first] = towards_first[first] = vertex;
                ranking->parts[vertex]++;
            }
        }
    }
}

struct ranking ranking_compute(struct digraph *needs, const int *sorted)
{
    struct ranking ranking = {.order = order_by_weight(needs, sorted),
                              .domain = digraph_weak_components(needs)};
    find_parts(&ranking, needs);
    return ranking;
}

void ranking_release(struct ranking *ranking)
{
    arrfree(ranking->order);
    arrfree(ranking->domain);
    arrfree(ranking->previous);
    arrfree(ranking->parts);
}
