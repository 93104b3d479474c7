#include "review/crashes.h"

#include "core/reach.h"

enum { EDGES_PER_SERVICE = 10 };

bool crashes_fit(const struct plan *plan, size_t most_services)
{
    size_t services = 0, edges = 0;
    for (const struct plan_node *node = plan->nodes; node < plan->nodes + plan->count; node++) {
        services += (size_t)plan_instances(node);
        edges += node->entry ? node->entry->depends_on.count : 0;
    }
    return services <= most_services && edges <= most_services * EDGES_PER_SERVICE;
}

struct crash crash_in_full_stack(struct crashes *crashes, const struct entry *entry)
{
    const struct spec *spec = crashes->plan->spec;
    if (!crashes->full.core) {
        AUTO_ARRAY const char **left_out = NULL;
        for (const struct entry *each = spec->entries; each < spec->entries + spec->count; each++)
            if (each->service && !service_starts_by_itself(spec, each->service))
                arrput(left_out, each->name);
        crashes->full = simulation_boot(crashes->plan, left_out);
    }
    return (struct crash){crashes->full.core, core_find(crashes->full.core, entry->name)};
}

struct crash crash_of(struct crashes *crashes, const struct entry *entry)
{
    if (!crashes->usual.core)
        crashes->usual = simulation_boot(crashes->plan, NULL);
    struct crash crash = {crashes->usual.core, core_find(crashes->usual.core, entry->name)};
    return crash.node->desired.selected ? crash : crash_in_full_stack(crashes, entry);
}

void crashes_release(struct crashes *crashes)
{
    if (crashes->usual.core)
        simulation_release(&crashes->usual);
    if (crashes->full.core)
        simulation_release(&crashes->full);
}

struct impact_count *crashes_count(const struct plan *plan)
{
    const struct spec *spec = plan->spec;
    struct impact_count *counts = xcalloc(spec->count, sizeof *counts);
    AUTO_CRASHES struct crashes crashes = {.plan = plan};
    for (size_t i = 0; i < spec->count; i++) {
        if (spec->entries[i].service) {
            struct crash crash = crash_of(&crashes, &spec->entries[i]);
            counts[i] = forecast_count(crash.core, crash.node);
        }
    }
    return counts;
}

static struct node **outside(struct node **services, const struct reach *reach)
{
    struct node **others = NULL;
    EACH (service, services)
        if (!node_set_has(&reach->set, service))
            arrput(others, service);
    return others;
}

struct crash_outcome crash_collateral(struct crash crash)
{
    AUTO_OUTCOME struct crash_outcome all = forecast_outcome(crash.core, crash.node);
    AUTO_REACH struct reach dependents =
        reach_from_one(crash.node, WHY_NAMED, all.restarted || all.stopped ? FOLLOW_DEPENDENTS : 0);
    return (struct crash_outcome){outside(all.restarted, &dependents), outside(all.stopped, &dependents)};
}
