/* For each domain: a ConfigMap with its part of the file, a Deployment that runs coppice on it, Services,
 * and a claim for each volume. */
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/hash.h"
#include "convert/export/labels.h"
#include "convert/export/pod_env.h"
#include "convert/export/pod_losses.h"
#include "convert/export/pod_resources.h"
#include "convert/export/pod_strategy.h"
#include "convert/export/stop_time.h"
#include "convert/export/yaml_out.h"

#define WAIT_FOLDER "/etc/coppice/wait"

enum {
    LARGEST_CONFIG_MAP = 1 << 20,
    DAY_IN_SECONDS = 24 * 60 * 60,
    DEFAULT_PROGRESS_SECONDS = 600,
    DRAIN_SECONDS = 5,    /* for the nodes to stop sending connections to a pod that is ending */
    VOLUME_GROUP = 65534, /* any will do: Kubernetes adds the container's user to it */
    FIRST_UNPRIVILEGED_PORT = 1024,
};

struct exporter {
    const struct kubernetes_options *options;
    struct cluster cluster;
    struct pod_env pod_env;
    int64_t *stop_seconds;
};

/* The manifests of one pod, as they are put together. */
struct workload {
    struct exporter *exporter;
    const struct pod *pod;
    struct arena arena;
    struct pod_files files;
    struct pod_strategy strategy;
};

static json_t *selector(const struct workload *workload)
{
    return json_pack("{s:s, s:s}", "app.kubernetes.io/name", workload->pod->name, "app.kubernetes.io/part-of",
                     workload->exporter->cluster.name);
}

/* Takes over `body`. */
static void add_object(const struct workload *workload, const char *version, const char *kind,
                       const char *name, const char *field, json_t *body, struct text *out)
{
    json_auto_t *object = json_pack(
        "{s:s, s:s, s:{s:s, s:s*, s:o}, s:o}", "apiVersion", version, "kind", kind, "metadata", "name", name,
        "namespace", workload->exporter->options->namespace, "labels", selector(workload), field, body);
    yaml_of_json(object, out);
}

static json_t *unless_empty(json_t *items)
{
    if (json_array_size(items) || json_object_size(items))
        return items;
    json_decref(items);
    return NULL;
}

static json_t *quantity_of_bytes(uint64_t bytes)
{
    static const char *const units[] = {"", "Ki", "Mi", "Gi", "Ti"};
    size_t unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return json_sprintf("%" PRIu64 "%s", bytes, units[unit]);
}

static json_t *container_security(const struct workload *workload)
{
    return workload->exporter->options->is_restricted
               ? json_pack("{s:b, s:{s:[s]}}", "allowPrivilegeEscalation", false, "capabilities", "drop",
                           "ALL")
               : NULL;
}

static json_t *pod_security(const struct workload *workload)
{
    json_t *context = json_object();
    if (workload->pod->volumes)
        json_object_update_new(context, json_pack("{s:i, s:s}", "fsGroup", VOLUME_GROUP,
                                                  "fsGroupChangePolicy", "OnRootMismatch"));
    if (workload->exporter->options->is_restricted) {
        json_object_update_new(context, json_pack("{s:b, s:{s:s}}", "runAsNonRoot", true, "seccompProfile",
                                                  "type", "RuntimeDefault"));
        EACH (entry, workload->pod->entries)
            EACH (port, workload->exporter->cluster.ports[entry])
                if (port.number < FIRST_UNPRIVILEGED_PORT)
                    json_object_set_new(context, "sysctls",
                                        json_pack("[{s:s, s:s}]", "name",
                                                  "net.ipv4.ip_unprivileged_port_start", "value", "0"));
    }
    return unless_empty(context);
}

/* It lives in the container's own files, so that a restarted container remembers no process and no job. */
static json_t *env_with_state_folder(struct workload *workload)
{
    return json_pack("[{s:s, s:s}]", "name", "COPPICE_STATE_DIR", "value",
                     arena_printf(&workload->arena, "/tmp/coppice-%s", workload->pod->name));
}

/* Coppice does the waiting too, so the image needs no other tool for it. */
static json_t *init_container(struct workload *workload, struct peer peer, const char *name)
{
    const char *file = arena_printf(&workload->arena, "%s.yaml", name);
    const char *probe = peer.port ? arena_printf(&workload->arena, "{tcp: \"%s:%d\"}", peer.host, peer.port)
                                  : arena_printf(&workload->arena, "{exec: [getent, hosts, %s]}", peer.host);
    json_object_set_new(workload->files.contents, file,
                        json_sprintf("services:\n"
                                     "  %s: {command: [sleep, infinity], ready: %s}\n"
                                     "  _done: {command: [\"true\"], ready: exit, depends_on: [%s]}\n",
                                     peer.host, probe, peer.host));
    const char *path = arena_printf(&workload->arena, WAIT_FOLDER "/%s", file);
    return json_pack("{s:s, s:s, s:[s,s,s,s,s,s], s:o, s:[{s:s, s:s, s:s, s:b}], s:o*}", "name", name,
                     "image", workload->exporter->options->image, "command", "coppice", "up", "-f", path,
                     "--exit-with", "_done", "env", env_with_state_folder(workload), "volumeMounts", "name",
                     "stack", "mountPath", path, "subPath", file, "readOnly", true, "securityContext",
                     container_security(workload));
}

static json_t *init_containers(struct workload *workload)
{
    AUTO(labeller_release) struct labeller labeller = {0};
    json_t *containers = json_array();
    EACH (peer, workload->pod->awaited) {
        const char *name = labeller_take(&labeller, arena_printf(&workload->arena, "wait-for-%s", peer.host),
                                         &workload->arena);
        json_array_append_new(containers, init_container(workload, peer, name));
    }
    return unless_empty(containers);
}

static void add_mount(json_t *mounts, const char *volume, const char *path, const char *file)
{
    json_array_append_new(mounts, json_pack("{s:s, s:s, s:s*, s:b}", "name", volume, "mountPath", path,
                                            "subPath", file, "readOnly", true));
}

/* Each file is mounted alone, over the image's own, so that relative paths lead to the image's files. */
static json_t *volume_mounts(struct workload *workload)
{
    const struct pod_files *files = &workload->files;
    json_t *mounts = json_array();
    for (ptrdiff_t i = 0; i < shlen(files->parts); i++)
        add_mount(mounts, "stack", files->parts[i].key, files->parts[i].value);
    if (workload->exporter->pod_env.has_dotenv)
        add_mount(mounts, "secret",
                  arena_printf(&workload->arena, "%s/.env", workload->exporter->options->workdir),
                  DOTENV_KEY);
    for (ptrdiff_t i = 0; i < shlen(files->dotenvs); i++)
        add_mount(mounts, "secret", files->dotenvs[i].key, files->dotenvs[i].value);
    if (files->secrets)
        add_mount(mounts, "secret", SECRET_FOLDER, NULL);
    EACH (volume, workload->pod->volumes)
        json_array_append_new(mounts,
                              json_pack("{s:o, s:s}", "name", json_sprintf("data-%td", volume_index + 1),
                                        "mountPath", volume.path));
    return mounts;
}

static json_t *volumes(const struct workload *workload)
{
    const struct secret_file *secrets = workload->files.secrets;
    json_t *volumes =
        json_pack("[{s:s, s:{s:s}}]", "name", "stack", "configMap", "name", workload->pod->name);
    json_auto_t *items = json_array();
    if (workload->exporter->pod_env.has_dotenv)
        json_array_append_new(items, json_pack("{s:s, s:s}", "key", DOTENV_KEY, "path", DOTENV_KEY));
    for (ptrdiff_t i = 0; i < shlen(secrets); i++)
        json_array_append_new(items,
                              json_pack("{s:s, s:s}", "key", secrets[i].value, "path", secrets[i].value));
    if (json_array_size(items))
        json_array_append_new(volumes,
                              json_pack("{s:s, s:{s:s, s:O}}", "name", "secret", "secret", "secretName",
                                        workload->exporter->cluster.name, "items", items));
    EACH (volume, workload->pod->volumes)
        json_array_append_new(volumes,
                              json_pack("{s:o, s:{s:s}}", "name", json_sprintf("data-%td", volume_index + 1),
                                        "persistentVolumeClaim", "claimName", volume.claim));
    return volumes;
}

static json_t *container_ports(const struct workload *workload)
{
    struct {
        int key;
    } *seen = NULL;
    json_t *ports = json_array();
    EACH (entry, workload->pod->entries)
        EACH (port, workload->exporter->cluster.ports[entry])
            if (hmgeti(seen, port.number) < 0) {
                hmputs(seen, (__typeof__(*seen)){port.number});
                json_array_append_new(ports, json_pack("{s:i}", "containerPort", port.number));
            }
    hmfree(seen);
    return unless_empty(ports);
}

static json_t *readiness_probe(const struct workload *workload, const char *file)
{
    json_t *command = json_pack("[s,s,s,s,s,s]", "coppice", "wait", "--timeout", "2s", "-f", file);
    bool has_instances = false;
    EACH (entry, workload->pod->entries) {
        const struct service *service =
            workload->exporter->cluster.source->plan->spec->entries[entry].service;
        has_instances |=
            cluster_instances(&workload->exporter->cluster, entry) > 1 || (service && service->is_template);
    }
    if (has_instances)
        json_array_append_new(command, json_string("--any-instance"));
    return json_pack("{s:{s:o}, s:i, s:i}", "exec", "command", command, "periodSeconds", 5, "timeoutSeconds",
                     5);
}

/* Kubernetes signals a pod while it is still taking it out of its Services. Where others serve on, it pays to
 * wait for that. */
static int drain_seconds(const struct workload *workload)
{
    EACH (entry, workload->pod->entries)
        if (workload->exporter->cluster.ports[entry] && workload->strategy.order != PODS_RECREATE)
            return DRAIN_SECONDS;
    return 0;
}

static json_t *lifecycle(const struct workload *workload)
{
    int seconds = drain_seconds(workload);
    return seconds ? json_pack("{s:{s:{s:[s,o]}}}", "preStop", "exec", "command", "sleep",
                               json_sprintf("%d", seconds))
                   : NULL;
}

static json_t *amounts(int64_t bytes, int64_t millicores)
{
    return unless_empty(json_pack("{s:o*, s:o*}", "memory", bytes ? quantity_of_bytes((uint64_t)bytes) : NULL,
                                  "cpu", millicores ? json_sprintf("%" PRId64 "m", millicores) : NULL));
}

static json_t *resources(const struct workload *workload)
{
    struct pod_resources pod = pod_resources_of(&workload->exporter->cluster, workload->pod);
    return unless_empty(json_pack("{s:o*, s:o*}", "requests",
                                  amounts(pod.memory.request, pod.millicores.request), "limits",
                                  amounts(pod.memory.limit, pod.millicores.limit)));
}

static json_t *main_container(struct workload *workload)
{
    struct exporter *exporter = workload->exporter;
    const char *workdir = exporter->options->workdir;
    const char *file = arena_printf(&workload->arena, "%s/" STACK_FILE, workdir);
    json_t *env = env_with_state_folder(workload);
    pod_env_add_env(&exporter->pod_env, (int)(workload->pod - exporter->cluster.pods), env);
    json_t *alive = json_pack("{s:{s:[s,s,s,s]}, s:i, s:i}", "exec", "command", "coppice", "status", "-f",
                              file, "periodSeconds", 10, "timeoutSeconds", 5);
    return json_pack("{s:s, s:s, s:[s,s,s,s], s:s, s:o, s:o*, s:o*, s:o, s:o, s:o*, s:o, s:o*}", "name",
                     "coppice", "image", exporter->options->image, "command", "coppice", "up", "-f", file,
                     "workingDir", *workdir ? workdir : "/", "env", env, "ports", container_ports(workload),
                     "resources", resources(workload), "readinessProbe", readiness_probe(workload, file),
                     "livenessProbe", alive, "lifecycle", lifecycle(workload), "volumeMounts",
                     volume_mounts(workload), "securityContext", container_security(workload));
}

static json_int_t grace_period(const struct workload *workload)
{
    const struct export_source *source = workload->exporter->cluster.source;
    int64_t longest = 0;
    EACH (index, workload->pod->entries) {
        const struct entry *entry = &source->plan->spec->entries[index];
        if (entry->service && entry->service->stop->timeout == FOREVER)
            diag_warning(source->diag, entry->at,
                         "'%s' may take for ever to stop, but its pod is given a day", entry->name);
        if (workload->exporter->stop_seconds[index] > longest)
            longest = workload->exporter->stop_seconds[index];
    }
    return longest == FOREVER ? DAY_IN_SECONDS : longest + drain_seconds(workload);
}

static void add_strategy(struct pod_strategy strategy, json_t *spec)
{
    json_t *steps = strategy.order < PODS_STOP_FIRST
                        ? NULL
                        : json_pack("{s:i, s:i}", "maxSurge", strategy.order == PODS_START_FIRST,
                                    "maxUnavailable", strategy.order == PODS_STOP_FIRST);
    json_object_set_new(spec, "strategy",
                        json_pack("{s:s, s:o*}", "type",
                                  strategy.order == PODS_RECREATE ? "Recreate" : "RollingUpdate",
                                  "rollingUpdate", steps));
    if (!strategy.monitor)
        return;
    /* Both are 32-bit numbers, and the deadline must be the larger. */
    json_int_t seconds = (strategy.monitor + 999) / 1000, most = INT32_MAX - 2 * DEFAULT_PROGRESS_SECONDS;
    seconds = seconds < most ? seconds : most;
    json_object_update_new(spec, json_pack("{s:I, s:I}", "minReadySeconds", seconds,
                                           "progressDeadlineSeconds", seconds + DEFAULT_PROGRESS_SECONDS));
}

static json_t *deployment(struct workload *workload)
{
    json_t *init = init_containers(workload);
    /* Kubernetes would otherwise set variables such as REDIS_PORT=tcp://… in every container. */
    json_t *pod = json_pack("{s:I, s:b, s:o*, s:o*, s:[o], s:o}", "terminationGracePeriodSeconds",
                            grace_period(workload), "enableServiceLinks", false, "securityContext",
                            pod_security(workload), "initContainers", init, "containers",
                            main_container(workload), "volumes", volumes(workload));

    /* A changed ConfigMap restarts nothing by itself; a changed annotation does. */
    AUTO_FREE char *files = json_dumps(workload->files.contents, JSON_COMPACT);
    json_t *checksum = json_sprintf("%016" PRIx64, hash_string(HASH_START, files));

    json_t *spec = json_pack("{s:i}", "replicas", workload->pod->replicas);
    add_strategy(workload->strategy, spec);
    json_object_update_new(spec,
                           json_pack("{s:{s:o}, s:{s:{s:o, s:{s:o}}, s:o}}", "selector", "matchLabels",
                                     selector(workload), "template", "metadata", "labels", selector(workload),
                                     "annotations", "checksum/config", checksum, "spec", pod));
    return spec;
}

/* It has no labels, so that no `kubectl apply --prune` or `delete` by label can take the data with it. */
static void add_claim(const struct kubernetes_options *options, struct volume volume, struct text *out)
{
    json_auto_t *claim =
        json_pack("{s:s, s:s, s:{s:s, s:s*}, s:{s:[s], s:s*, s:{s:{s:o}}}}", "apiVersion", "v1", "kind",
                  "PersistentVolumeClaim", "metadata", "name", volume.claim, "namespace", options->namespace,
                  "spec", "accessModes", "ReadWriteOnce", "storageClassName", options->storage_class,
                  "resources", "requests", "storage", quantity_of_bytes(volume.size));
    yaml_of_json(claim, out);
}

static json_t *service_ports(struct workload *workload, const struct port *ports)
{
    AUTO(labeller_release) struct labeller labeller = {0};
    json_t *list = json_array();
    EACH (port, ports) {
        const char *name = port.name ? port.name : arena_printf(&workload->arena, "tcp-%d", port.number);
        json_array_append_new(list, json_pack("{s:s, s:i, s:i}", "name",
                                              labeller_take(&labeller, name, &workload->arena), "port",
                                              port.number, "targetPort", port.number));
    }
    return list;
}

static void add_services(struct workload *workload, struct text *out)
{
    const struct cluster *cluster = &workload->exporter->cluster;
    EACH (entry, workload->pod->entries) {
        if (!cluster->service_names[entry])
            continue;
        json_t *ports = service_ports(workload, cluster->ports[entry]);
        add_object(workload, "v1", "Service", cluster->service_names[entry], "spec",
                   json_pack("{s:o, s:o}", "selector", selector(workload), "ports", ports), out);
    }
    if (workload->pod->headless_service)
        add_object(workload, "v1", "Service", workload->pod->headless_service, "spec",
                   json_pack("{s:o, s:s}", "selector", selector(workload), "clusterIP", "None"), out);
}

static struct export_file export_pod(struct exporter *exporter, const struct pod *pod)
{
    const struct export_source *source = exporter->cluster.source;
    struct workload workload = {
        .exporter = exporter,
        .pod = pod,
        .files = pod_files_write(&exporter->cluster, pod, &exporter->pod_env.files),
        .strategy = pod_strategy_of(&exporter->cluster, pod),
    };
    warn_of_losses(&exporter->cluster, pod);
    size_t size = 0;
    for (ptrdiff_t i = 0; i < shlen(workload.files.parts); i++)
        size += json_string_length(json_object_get(workload.files.contents, workload.files.parts[i].value));
    if (size > LARGEST_CONFIG_MAP)
        diag_error(source->diag, source->plan->spec->entries[pod->entries[0]].at,
                   "%s takes %zu KiB of YAML, but a ConfigMap holds 1 MiB; 'after' in place of a depends_on "
                   "splits a domain",
                   source->plan->nodes[pod->node].name, size / 1024);
    json_t *spec = deployment(&workload);

    struct export_file file = {.name = xasprintf("%s.yaml", pod->name)};
    add_object(&workload, "v1", "ConfigMap", pod->name, "data", json_incref(workload.files.contents),
               &file.contents);
    EACH (volume, pod->volumes)
        add_claim(exporter->options, volume, &file.contents);
    add_object(&workload, "apps/v1", "Deployment", pod->name, "spec", spec, &file.contents);
    add_services(&workload, &file.contents);
    pod_files_release(&workload.files);
    arena_release(&workload.arena);
    return file;
}

struct export_file *export_kubernetes(const struct export_source *source,
                                      const struct kubernetes_options *options)
{
    AUTO(arena_release) struct arena arena = {0};
    struct exporter exporter = {.options = options, .cluster = cluster_place(source, options, &arena)};
    exporter.pod_env = pod_env_new(&exporter.cluster);
    exporter.stop_seconds = stop_seconds(source->plan->spec, exporter.cluster.pod_of);

    if (exporter.cluster.definitions.unmoved)
        diag_error(
            source->diag, exporter.cluster.definitions.unmoved->at,
            "a pod gets this path in the included file that it changes, where it might lead elsewhere; "
            "start it with / or ./");

    struct export_file *files = NULL;
    for (const struct pod *pod = exporter.cluster.pods;
         pod < exporter.cluster.pods + arrlen(exporter.cluster.pods); pod++) {
        const struct entry *first = &source->plan->spec->entries[pod->entries[0]];
        if (pod->is_left_out)
            diag_note(source->diag, first->at, "'%s' gets no pod without --profile", first->name);
        else
            arrput(files, export_pod(&exporter, pod));
    }

    AUTO_TEXT struct text head = {0};
    pod_env_explain_secret(&exporter.pod_env, options->namespace, &head);
    if (head.length && files) {
        diag_note(source->diag, (struct position){0},
                  "the pods need the Secret '%s'; the comment that opens the manifests (%s) has the command "
                  "that makes it",
                  exporter.cluster.name, files->name);
        text_add(&head, files->contents.bytes, files->contents.length);
        text_resize(&files->contents, 0);
        text_add(&files->contents, head.bytes, head.length);
    }
    free(exporter.stop_seconds);
    pod_env_release(&exporter.pod_env);
    cluster_release(&exporter.cluster);
    return files;
}
