#include "convert/export/pod_strategy.h"

#include "base/containers.h"

struct pod_strategy pod_strategy_of(const struct cluster *cluster, const struct pod *pod)
{
    const struct entry *overlapping = NULL, *exclusive = NULL;
    bool has_update = false;
    struct pod_strategy strategy = {PODS_RECREATE, 0};
    EACH (index, pod->entries) {
        const struct entry *entry = &cluster->source->plan->spec->entries[index];
        if (!entry->service || !cluster->selection[index] || service_is_job(entry->service))
            continue;
        struct update_spec update = entry->service->update;
        has_update |= update.is_set;
        const struct value *monitor =
            value_find(definitions_key(&cluster->definitions, index, "update"), "monitor");
        if (update.monitor > strategy.monitor && cluster_may_show(cluster, index, monitor))
            strategy.monitor = update.monitor;
        *(update.order == UPDATE_START_FIRST ? &overlapping : &exclusive) = entry;
    }

    /* As on one machine, a service that runs once never runs twice, not even during a rollout. */
    if (pod->replicas > 1)
        strategy.order = overlapping ? PODS_START_FIRST : has_update ? PODS_STOP_FIRST : PODS_ROLL;
    else if (overlapping && pod->volumes)
        diag_warning(cluster->source->diag, overlapping->at,
                     "'%s' has 'start_first', but its old pod is stopped first: two must not share a volume",
                     overlapping->name);
    else if (overlapping && exclusive)
        diag_warning(cluster->source->diag, overlapping->at,
                     "'%s' has 'start_first', but its old pod is stopped first, or '%s' would run twice; "
                     "'restart: false' on the edges between them gives each a pod",
                     overlapping->name, exclusive->name);
    else if (overlapping)
        strategy.order = PODS_START_FIRST;
    return strategy;
}
