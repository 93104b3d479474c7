#include "convert/export/selection.h"

#include "base/containers.h"
#include "plan/waits.h"

/* By point of `waits`: whether it starts by itself or is needed. With `pod_of`, no need crosses pods. */
static bool *find_started(const struct spec *spec, const struct waits *waits, const int *pod_of)
{
    /* Each arc leads from the one that is needed, so that EACH_WAITER gives what a point needs. */
    AUTO_ARRAY struct arc *arcs = NULL;
    EACH (link, waits->links)
        if (!pod_of || pod_of[link.from] == pod_of[link.to])
            arrput(arcs, ((struct arc){waits->arcs[link_index].to, waits->arcs[link_index].from}));
    AUTO_ARRAY int *queue = NULL;
    for (int i = 0; i < (int)spec->count; i++) {
        EACH_REFERENCE (edge, spec->entries[i].shares_state_with) {
            arrput(arcs, ((struct arc){i, edge->target}));
            arrput(arcs, ((struct arc){edge->target, i}));
        }
        if (spec->entries[i].service && service_starts_by_itself(spec, spec->entries[i].service))
            arrput(queue, i);
    }

    AUTO_DIGRAPH struct digraph *graph = digraph_new(waits->point_count, arcs);
    bool *is_started = xcalloc((size_t)waits->point_count, sizeof *is_started);
    EACH (point, queue) {
        if (is_started[point])
            continue;
        is_started[point] = true;
        EACH_WAITER (needed, graph, point)
            arrput(queue, *needed);
    }
    return is_started;
}

enum selection *select_services(const struct spec *spec, const int *pod_of, struct arena *arena)
{
    AUTO_WAITS struct waits waits = waits_build(spec, ONLY_DEPENDS_ON);
    AUTO_FREE bool *as_a_whole = find_started(spec, &waits, NULL);
    AUTO_FREE bool *in_its_pod = find_started(spec, &waits, pod_of);
    enum selection *selection = ARENA_NEW(arena, enum selection, spec->count);
    for (size_t i = 0; i < spec->count; i++)
        selection[i] = in_its_pod[i] ? SELECTED : as_a_whole[i] ? SELECTED_FROM_AFAR : NOT_SELECTED;
    return selection;
}
