#include "convert/export/pods.h"

#include <string.h>

#include "base/containers.h"
#include "base/hash.h"
#include "convert/export/labels.h"
#include "plan/waits.h"

int cluster_instances(const struct cluster *cluster, int entry)
{
    const struct plan *plan = cluster->source->plan;
    return cluster->pods[cluster->pod_of[entry]].is_one_instance
               ? 1
               : plan_instances(&plan->nodes[plan->node_of_entry[entry]]);
}

bool cluster_may_show(const struct cluster *cluster, int entry, const struct value *value)
{
    if (!definitions_uses_outside_value(&cluster->definitions, entry, value))
        return true;
    diag_warning(cluster->source->diag, value->at,
                 "the Deployment does without this: it comes from the environment or a dotenv file, whose "
                 "values are never written into a manifest");
    return false;
}

void cluster_warn_if_loopback(const struct cluster *cluster, int entry, const struct port *port)
{
    if (port->on_loopback)
        diag_warning(
            cluster->source->diag, port->on_loopback->at,
            "'%s' listens on loopback, where no other pod can reach port %d; have it listen on 0.0.0.0",
            cluster->source->plan->spec->entries[entry].name, port->number);
}

void cluster_warn_if_only_loopback(const struct cluster *cluster, int entry)
{
    EACH (port, cluster->ports[entry])
        if (!port.on_loopback)
            return;
    if (cluster->ports[entry])
        cluster_warn_if_loopback(cluster, entry, cluster->ports[entry]);
}

static void count_pods(struct cluster *cluster, struct pod *pod)
{
    struct domain_options options = cluster->options->domains[pod->node];
    const struct entry *first = &cluster->source->plan->spec->entries[pod->entries[0]];
    pod->is_one_instance = options.as_pods;
    pod->replicas = options.replicas != UNSET ? options.replicas
                    : options.as_pods         ? first->service->replicas
                                              : 1;
    const struct value *written = definitions_key(&cluster->definitions, pod->entries[0], "replicas");
    if (options.as_pods && options.replicas == UNSET &&
        definitions_uses_outside_value(&cluster->definitions, pod->entries[0], written))
        diag_error(cluster->source->diag, written->at,
                   "this number comes from the environment or a dotenv file, whose values are never written "
                   "into a manifest; give it with --replicas %s=N",
                   first->name);
}

static void add_volume(struct cluster *cluster, struct volume volume)
{
    struct pod *pod = &cluster->pods[cluster->pod_of[volume.entry]];
    const struct entry *entry = &cluster->source->plan->spec->entries[volume.entry];
    EACH (other, pod->volumes)
        if (strcmp(other.path, volume.path) == 0)
            diag_error(cluster->source->diag, entry->at, "the pod of '%s' is given two volumes at %s",
                       entry->name, volume.path);
    if (pod->replicas > 1)
        diag_error(cluster->source->diag, entry->at, "'%s' has %d pods, but a volume is for one", entry->name,
                   pod->replicas);
    arrput(pod->volumes, volume);
}

static bool is_left_out(const struct cluster *cluster, const struct pod *pod)
{
    EACH (index, pod->entries) {
        const struct service *service = cluster->source->plan->spec->entries[index].service;
        if (service && (cluster->selection[index] || !service->profiles.count || !service->autostart))
            return false;
    }
    return true;
}

static void refuse_port_clashes(const struct cluster *cluster, const struct pod *pod)
{
    const struct entry *entries = cluster->source->plan->spec->entries;
    struct {
        int key, value;
    } *written = NULL;
    for (int is_automatic = 0; is_automatic < 2; is_automatic++)
        EACH (index, pod->entries)
            for (int is_held = 0; cluster->ports[index] && is_held < 2; is_held++)
                EACH_ENDPOINT (port, is_held ? entries[index].service->listen
                                             : entries[index].service->declared_ports) {
                    if (!is_automatic && !port->is_automatic)
                        hmputs(written, ((__typeof__(*written)){port->port, index}));
                    else if (is_automatic && port->is_automatic && hmgeti(written, port->port) >= 0 &&
                             hmget(written, port->port) != index)
                        diag_error(cluster->source->diag, entries[index].at,
                                   "the automatic port of '%s' would be %d, which '%s' has; give it a number",
                                   entries[index].name, port->port, entries[hmget(written, port->port)].name);
                }
    hmfree(written);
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
    for (int entry = 0; entry < (int)plan->spec->count; entry++)
        arrput(cluster->pods[cluster->pod_of[entry]].entries, entry);
    cluster->selection = select_services(plan->spec, cluster->pod_of, cluster->arena);
    for (struct pod *pod = cluster->pods; pod < cluster->pods + arrlen(cluster->pods); pod++) {
        count_pods(cluster, pod);
        pod->is_left_out = is_left_out(cluster, pod);
        EACH (entry, pod->entries)
            cluster->ports[entry] = ports_of(&cluster->definitions, entry, cluster_instances(cluster, entry),
                                             cluster->source->diag);
        refuse_port_clashes(cluster, pod);
    }
    EACH (volume, cluster->options->volumes)
        add_volume(cluster, volume);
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

/* By the service and the folder, which outlast a change of the domain's name. */
static void name_claims(struct cluster *cluster)
{
    const struct entry *entries = cluster->source->plan->spec->entries;
    EACH (pod, cluster->pods)
        for (struct volume *volume = pod.volumes; volume && volume < pod.volumes + arrlen(pod.volumes);
             volume++) {
            const char *name = entries[volume->entry].name, *folder = strrchr(volume->path, '/') + 1;
            /* With a hash always, or another volume could take this one's name, and its data. */
            uint64_t hash = hash_string(hash_string(HASH_START, name), volume->folder);
            volume->claim =
                label_with_hash(full_name(cluster, arena_printf(cluster->arena, "%s-%s", name, folder)), hash,
                                cluster->arena);
        }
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
    bool may_be_down = !service || !service_starts_by_itself(cluster->source->plan->spec, service) ||
                       service_is_periodic(service) || !cluster_instances(cluster, entry) ||
                       service_is_job(service);
    const struct port *port = may_be_down || !cluster->ports[entry]
                                  ? NULL
                                  : ports_find(cluster->ports[entry], service->ports.items[0]);
    if (port && !port->on_loopback)
        return (struct peer){cluster->service_names[entry], port->number};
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
            diag_error(
                cluster->source->diag, *links[arc_index].at,
                "the pods of %s and %s would wait for each other, since %s; %s, so that they share a pod",
                plan->nodes[cluster->pods[arc.from].node].name, plan->nodes[cluster->pods[arc.to].node].name,
                edge,
                links[arc_index].kind == LINK_AFTER ? "make this a depends_on" : "drop 'restart: false'");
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
            for (enum link_kind kind = LINK_DEPENDS_ON; kind <= LINK_AFTER && !pod.is_left_out; kind++)
                EACH_REFERENCE (edge, kind == LINK_AFTER ? spec->entries[entry].after
                                                         : spec->entries[entry].depends_on) {
                    int other = cluster->pod_of[edge->target];
                    if (other == pod_index || last_waiter[other] == pod_index ||
                        cluster->pods[other].is_left_out)
                        continue;
                    last_waiter[other] = (int)pod_index;
                    struct peer peer = peer_of(cluster, labeller, edge->target);
                    arrput(cluster->pods[pod_index].awaited, peer);
                    arrput(arcs, ((struct arc){(int)pod_index, other}));
                    arrput(links, ((struct link){kind, entry, edge->target, &edge->at}));
                }
    refuse_mutual_waits(cluster, arcs, links);
}

/* A bare number in `listen` is on loopback, which suits only a server that its own pod uses. */
static void warn_of_unused_sockets(const struct cluster *cluster)
{
    const struct spec *spec = cluster->source->plan->spec;
    AUTO_FREE bool *is_used = xcalloc(spec->count, sizeof *is_used);
    for (size_t i = 0; i < spec->count; i++)
        for (int is_after = 0; is_after < 2; is_after++)
            EACH_REFERENCE (edge, is_after ? spec->entries[i].after : spec->entries[i].depends_on)
                is_used[edge->target] |= cluster->pod_of[edge->target] == cluster->pod_of[i];
    for (int i = 0; i < (int)spec->count; i++)
        if (cluster->ports[i] && spec->entries[i].service->listen.count && !is_used[i] &&
            !cluster->pods[cluster->pod_of[i]].is_left_out)
            cluster_warn_if_only_loopback(cluster, i);
}

struct cluster cluster_place(const struct export_source *source, const struct kubernetes_options *options,
                             struct arena *arena)
{
    size_t count = source->plan->spec->count;
    struct cluster cluster = {
        .source = source,
        .options = options,
        .definitions = definitions_index(source, arena),
        .arena = arena,
        .name = label_legalise(export_name(source), arena),
        .pod_of = ARENA_NEW(arena, int, count),
        .ports = ARENA_NEW(arena, struct port *, count),
        .service_names = ARENA_NEW(arena, const char *, count),
    };
    AUTO(labeller_release) struct labeller services = {0};
    fill_pods(&cluster);
    name_pods(&cluster);
    name_claims(&cluster);
    name_services(&cluster, &services);
    link_pods(&cluster, &services);
    warn_of_unused_sockets(&cluster);
    return cluster;
}

void cluster_release(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->source->plan->spec->count; i++)
        arrfree(cluster->ports[i]);
    EACH (pod, cluster->pods) {
        arrfree(pod.entries);
        arrfree(pod.awaited);
        arrfree(pod.volumes);
    }
    arrfree(cluster->pods);
}
