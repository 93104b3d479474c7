#include "plan/start_order.h"

#include "base/containers.h"
#include "plan/waits.h"

/* Groups come first in the preferred order, so that they delay no service. */
static int *points_as_listed(const struct plan *plan, const struct waits *waits)
{
    int *points = NULL;
    EACH (end, waits->end_of_entry)
        if (end != end_index) {
            arrput(points, (int)end_index);
            arrput(points, end);
        }
    for (const struct plan_node *node = plan->nodes; node < plan->nodes + plan->count; node++)
        if (node->kind == NODE_SERVICE || node->kind == NODE_POOL)
            arrput(points, (int)(node->entry - plan->spec->entries));
    return points;
}

struct start_order start_order_compute(const struct plan *plan)
{
    AUTO_WAITS struct waits waits = waits_build(plan->spec, EVERY_EDGE);
    AUTO_ARRAY int *preferred = points_as_listed(plan, &waits);
    AUTO_ARRAY int *points = digraph_sort_preferring(waits.graph, preferred);
    AUTO_ARRAY int *wave_of = ints_filled(arrlenu(points), 0);

    struct start_order start_order = {0};
    EACH (point, points) {
        int wave = wave_of[point];
        if (point < (int)plan->spec->count && plan_instances(&plan->nodes[plan->node_of_entry[point]])) {
            if (wave == arrlen(start_order.waves))
                arrput(start_order.waves, NULL);
            arrput(start_order.waves[wave], plan->node_of_entry[point]);
            arrput(start_order.sequence, plan->node_of_entry[point]);
            wave++;
        }
        EACH_WAITER (waiter, waits.graph, point)
            if (wave_of[*waiter] < wave)
                wave_of[*waiter] = wave;
    }
    return start_order;
}

void start_order_release(struct start_order *start_order)
{
    EACH (wave, start_order->waves)
        arrfree(wave);
    arrfree(start_order->waves);
    arrfree(start_order->sequence);
}
