#include "convert/export/pods.h"

#include <string.h>

#include "base/containers.h"
#include "convert/export/labels.h"
#include "plan/waits.h"

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Those of every instance, each once. */
static int *ports_of(const struct cluster *cluster, int index)
{
    const struct plan *plan = cluster->source->plan;
    const struct entry *entry = &plan->spec->entries[index];
    if (entry->group || !entry->service->ports.count)
        return NULL;
    const struct value *written = definitions_key(&cluster->definitions, index, "ports");
    if (definitions_uses_outside_value(&cluster->definitions, index, written)) {
        diag_warning(
            cluster->source->diag, written->at,
            "'%s' gets no Service: its ports come from the environment or a dotenv file, whose values are "
            "never written into a manifest; write the numbers here",
            entry->name);
        return NULL;
    }

    AUTO_ARRAY int *all = NULL;
    for (int number = 1; number == 1 || number <= plan_instances(&plan->nodes[plan->node_of_entry[index]]);
         number++) {
        AUTO(arena_release) struct arena arena = {0};
        const struct service *service =
            number == 1 ? entry->service
                        : spec_instance(plan->spec, entry, number, &arena, cluster->source->diag);
        for (size_t i = 0; service && i < service->ports.count; i++)
            arrput(all, service->ports.items[i]);
    }
    qsort(all, arrlenu(all), sizeof *all, compare_ints);
    int *ports = NULL;
    EACH (port, all)
        if (!ports || port != arrlast(ports))
            arrput(ports, port);
    return ports;
}

static void fill_pods(struct cluster *cluster)
{
    const struct plan *plan = cluster->source->plan;
    EACH_CHILD_NODE (domain, plan, 0) {
        for (int node = domain; node < plan->nodes[domain].end; node++)
            if (plan->nodes[node].entry)
                cluster->pod_of[plan->nodes[node].entry - plan->spec->entries] = (int)arrlen(cluster->pods);
        arrput(cluster->pods, (struct pod){.node = domain});
    }
    for (int entry = 0; entry < (int)plan->spec->count; entry++) {
        arrput(cluster->pods[cluster->pod_of[entry]].entries, entry);
        cluster->ports[entry] = ports_of(cluster, entry);
    }
}

static const char *full_name(const struct cluster *cluster, const char *name)
{
    return arena_printf(cluster->arena, "%s-%s", cluster->name, name);
}

/* A pod is called after the service or group that its domain lists first. */
static const char *pod_full_name(const struct cluster *cluster, const struct pod *pod)
{
    return full_name(cluster, strrchr(cluster->source->plan->nodes[pod->node].name, ':') + 1);
}

static void name_pods(struct cluster *cluster)
{
    AUTO(labeller_release) struct labeller labeller = {0};
    EACH (pod, cluster->pods)
        labeller_reserve(&labeller, pod_full_name(cluster, &pod), cluster->arena);
    EACH (pod, cluster->pods)
        cluster->pods[pod_index].name =
            labeller_take(&labeller, pod_full_name(cluster, &pod), cluster->arena);
}

static void name_services(struct cluster *cluster, struct labeller *labeller)
{
    const struct spec *spec = cluster->source->plan->spec;
    for (size_t i = 0; i < spec->count; i++)
        if (cluster->ports[i])
            labeller_reserve(labeller, full_name(cluster, spec->entries[i].name), cluster->arena);
    for (size_t i = 0; i < spec->count; i++)
        if (cluster->ports[i])
            cluster->service_names[i] =
                labeller_take(labeller, full_name(cluster, spec->entries[i].name), cluster->arena);
}

static struct peer peer_of(struct cluster *cluster, struct labeller *labeller, int entry)
{
    const struct service *service = cluster->source->plan->spec->entries[entry].service;
    /* These may have ports and yet not be listening. */
    bool may_be_down = !service || !service->autostart || service->profiles.count || service->every ||
                       service->is_template || service->replicas == 0 || service->ready->kind == PROBE_EXIT;
    if (cluster->ports[entry] && !may_be_down)
        return (struct peer){cluster->service_names[entry], service->ports.items[0]};
    struct pod *pod = &cluster->pods[cluster->pod_of[entry]];
    if (!pod->headless_service)
        pod->headless_service =
            labeller_take(labeller, arena_printf(cluster->arena, "%s-ready", pod->name), cluster->arena);
    return (struct peer){pod->headless_service, 0};
}

/* Services may wait for each other across domains in both directions; whole pods may not. */
static void refuse_mutual_waits(const struct cluster *cluster, const struct arc *arcs,
                                const struct link *links)
{
    const struct plan *plan = cluster->source->plan;
    AUTO_DIGRAPH struct digraph *graph = digraph_new((int)arrlen(cluster->pods), arcs);
    AUTO_ARRAY int *component = digraph_strong_components(graph);
    EACH (arc, arcs)
        if (component[arc.from] == component[arc.to]) {
            AUTO_FREE char *edge = link_describe(plan->spec, links[arc_index]);
            diag_error(cluster->source->diag, *links[arc_index].at,
                       "the pods of %s and %s would wait for each other, since %s; make this a depends_on, "
                       "so that they share a pod",
                       plan->nodes[cluster->pods[arc.from].node].name,
                       plan->nodes[cluster->pods[arc.to].node].name, edge);
        }
}

static void link_pods(struct cluster *cluster, struct labeller *labeller)
{
    const struct spec *spec = cluster->source->plan->spec;
    AUTO_ARRAY struct arc *arcs = NULL;
    AUTO_ARRAY struct link *links = NULL;
    /* A Service leads only to a pod that is ready as a whole, so one wait for each pod is enough. */
    AUTO_ARRAY int *last_waiter = ints_filled(arrlenu(cluster->pods), UNSET);
    EACH (pod, cluster->pods)
        EACH (entry, pod.entries)
            EACH_REFERENCE (edge, spec->entries[entry].after) {
                int other = cluster->pod_of[edge->target];
                if (other == pod_index || last_waiter[other] == pod_index)
                    continue;
                last_waiter[other] = (int)pod_index;
                struct peer peer = peer_of(cluster, labeller, edge->target);
                arrput(cluster->pods[pod_index].awaited, peer);
                arrput(arcs, ((struct arc){(int)pod_index, other}));
                arrput(links, ((struct link){LINK_AFTER, entry, edge->target, &edge->at}));
            }
    refuse_mutual_waits(cluster, arcs, links);
}

struct cluster cluster_place(const struct export_source *source, struct arena *arena)
{
    size_t count = source->plan->spec->count;
    struct cluster cluster = {
        .source = source,
        .definitions = definitions_index(source, arena),
        .arena = arena,
        .name = label_legalise(export_name(source), arena),
        .pod_of = ARENA_NEW(arena, int, count),
        .ports = ARENA_NEW(arena, int *, count),
        .service_names = ARENA_NEW(arena, const char *, count),
    };
    AUTO(labeller_release) struct labeller services = {0};
    fill_pods(&cluster);
    name_pods(&cluster);
    name_services(&cluster, &services);
    link_pods(&cluster, &services);
    return cluster;
}

void cluster_release(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->source->plan->spec->count; i++)
        arrfree(cluster->ports[i]);
    EACH (pod, cluster->pods) {
        arrfree(pod.entries);
        arrfree(pod.awaited);
    }
    arrfree(cluster->pods);
}
