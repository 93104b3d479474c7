#include "convert/export/pod_resources.h"

#include "base/containers.h"

/* For coppice itself and its probes. */
enum { SPARE_BYTES = 64 << 20, SPARE_MILLICORES = 100 };
/* More than any node has, and far from an overflow. */
#define LARGEST_SUM (INT64_C(1) << 60)

struct sum {
    const char *key;
    int64_t total;
    const struct value *written; /* of one that counts */
    const char *unlimited;       /* the name of a service that has no such limit, or NULL */
};

static void add_limit(const struct cluster *cluster, int entry, int64_t limit, struct sum *sum)
{
    const struct value *written =
        value_find(definitions_key(&cluster->definitions, entry, "limits"), sum->key);
    const struct entry *owner = &cluster->source->plan->spec->entries[entry];
    bool counts = limit && cluster_may_show(cluster, entry, written);
    if (!counts || owner->service->is_template)
        sum->unlimited = owner->name;
    if (!counts)
        return;
    int instances = cluster_instances(cluster, entry);
    bool fits = !instances || limit < (LARGEST_SUM - sum->total) / instances;
    sum->total = fits ? sum->total + limit * instances : LARGEST_SUM;
    sum->written = written;
}

static struct resource resource_of(struct sum sum, int64_t spare)
{
    return (struct resource){sum.total, sum.total && !sum.unlimited ? sum.total + spare : 0};
}

struct pod_resources pod_resources_of(const struct cluster *cluster, const struct pod *pod)
{
    struct diag *diag = cluster->source->diag;
    struct sum memory = {.key = "memory"}, cpu = {.key = "cpu"};
    EACH (entry, pod->entries) {
        const struct service *service = cluster->source->plan->spec->entries[entry].service;
        if (!service || !cluster->selection[entry])
            continue;
        struct limits limits = service->limits ? *service->limits : (struct limits){0};
        add_limit(cluster, entry, limits.memory, &memory);
        add_limit(cluster, entry, limits.millicores, &cpu);
        if (limits.tasks)
            diag_warning(
                diag, value_find(definitions_key(&cluster->definitions, entry, "limits"), "tasks")->at,
                "'tasks' is not enforced in a pod; the kubelet's podPidsLimit is for all pods alike");
    }
    /* Coppice itself watches memory, so that needs no warning. */
    if (cpu.total && cpu.unlimited)
        diag_warning(
            diag, cpu.written->at,
            "'cpu' is only a request: a pod has one limit for all its services, and '%s' has no bound",
            cpu.unlimited);
    return (struct pod_resources){resource_of(memory, SPARE_BYTES), resource_of(cpu, SPARE_MILLICORES)};
}
