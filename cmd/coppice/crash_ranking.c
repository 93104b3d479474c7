#include "crash_ranking.h"

#include "base/containers.h"
#include "core/simulation.h"

bool crash_ranking_fits(const struct plan *plan, size_t most_services, size_t most_edges)
{
    size_t services = 0, edges = 0;
    for (const struct plan_node *node = plan->nodes; node < plan->nodes + plan->count; node++) {
        services += (size_t)plan_instances(node);
        edges += node->entry ? node->entry->depends_on.count : 0;
    }
    return services <= most_services && edges <= most_edges;
}

/* Those that `up` leaves out are ranked in a second stack, in which they all run. */
struct impact_count *crash_ranking(const struct plan *plan)
{
    const struct spec *spec = plan->spec;
    struct impact_count *counts = xcalloc(spec->count, sizeof *counts);
    AUTO_ARRAY const char **left_out = NULL;
    AUTO_SIMULATION struct simulation usual = simulation_boot(plan, NULL);
    for (size_t i = 0; i < spec->count; i++) {
        struct node *node = core_find(usual.core, spec->entries[i].name);
        if (spec->entries[i].service && node->desired.selected)
            counts[i] = forecast_count(usual.core, node);
        else if (spec->entries[i].service)
            arrput(left_out, node->name);
    }
    if (!left_out)
        return counts;
    AUTO_SIMULATION struct simulation full = simulation_boot(plan, left_out);
    EACH (name, left_out)
        counts[spec_find(spec, name)] = forecast_count(full.core, core_find(full.core, name));
    return counts;
}
