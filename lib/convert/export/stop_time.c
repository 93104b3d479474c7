#include "convert/export/stop_time.h"

#include "base/containers.h"
#include "plan/waits.h"

/* For what is killed to be reaped, and for coppice's own exit. */
enum { MARGIN_SECONDS = 5 };

static millis add(millis a, millis b)
{
    return a > FOREVER - b ? FOREVER : a + b;
}

int64_t *stop_seconds(const struct spec *spec, const int *domain_of)
{
    AUTO_WAITS struct waits waits = waits_build(spec, EVERY_EDGE);
    AUTO_ARRAY struct arc *arcs = NULL;
    EACH (link, waits.links)
        if (!domain_of || domain_of[link.from] == domain_of[link.to])
            arrput(arcs, waits.arcs[link_index]);
    AUTO_DIGRAPH struct digraph *graph = digraph_new(waits.point_count, arcs);
    AUTO_ARRAY int *points = NULL;
    digraph_sort(graph, &points);

    millis *ended = xcalloc(arrlenu(points), sizeof *ended);
    while (arrlen(points)) {
        int point = arrpop(points);
        EACH_WAITER (waiter, graph, point)
            if (ended[*waiter] > ended[point])
                ended[point] = ended[*waiter];
        const struct service *service = point < (int)spec->count ? spec->entries[point].service : NULL;
        if (service && service->stop->timeout != BRUTAL_KILL)
            ended[point] = add(ended[point], service->stop->timeout);
    }
    for (size_t i = 0; i < spec->count; i++)
        if (ended[i] != FOREVER)
            ended[i] = ended[i] / 1000 + (ended[i] % 1000 != 0) + MARGIN_SECONDS;
    return ended;
}
