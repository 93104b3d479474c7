/* For each domain: a ConfigMap with its part of the file, a Deployment that runs coppice on it, and Services.
 */
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/hash.h"
#include "convert/export/labels.h"
#include "convert/export/pod_env.h"
#include "convert/export/stop_time.h"
#include "convert/export/yaml_out.h"

#define STACK_FILE "coppice.yaml"
#define WAIT_FOLDER "/etc/coppice/wait"

enum { LARGEST_CONFIG_MAP = 1 << 20, LONGEST_GRACE_SECONDS = 24 * 60 * 60 };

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
    json_t *files;               /* of its ConfigMap */
    struct secret_file *secrets; /* a string map */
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

static json_t *unless_empty(json_t *array)
{
    if (json_array_size(array))
        return array;
    json_decref(array);
    return NULL;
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
    json_object_set_new(workload->files, file,
                        json_sprintf("services:\n"
                                     "  %s: {command: [sleep, infinity], ready: %s}\n"
                                     "  _done: {command: [\"true\"], ready: exit, depends_on: [%s]}\n",
                                     peer.host, probe, peer.host));
    const char *path = arena_printf(&workload->arena, WAIT_FOLDER "/%s", file);
    return json_pack("{s:s, s:s, s:[s,s,s,s,s,s], s:o, s:[{s:s, s:s, s:s, s:b}]}", "name", name, "image",
                     workload->exporter->options->image, "command", "coppice", "up", "-f", path,
                     "--exit-with", "_done", "env", env_with_state_folder(workload), "volumeMounts", "name",
                     "stack", "mountPath", path, "subPath", file, "readOnly", true);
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

/* The file is mounted alone, over the image's own, so that relative paths lead to the image's files. */
static json_t *volume_mounts(struct workload *workload)
{
    const char *workdir = workload->exporter->options->workdir;
    const char *format = "{s:s, s:s, s:s*, s:b}";
    json_t *mounts = json_array();
    json_array_append_new(mounts, json_pack(format, "name", "stack", "mountPath",
                                            arena_printf(&workload->arena, "%s/" STACK_FILE, workdir),
                                            "subPath", STACK_FILE, "readOnly", true));
    if (workload->exporter->pod_env.has_dotenv)
        json_array_append_new(mounts, json_pack(format, "name", "secret", "mountPath",
                                                arena_printf(&workload->arena, "%s/.env", workdir), "subPath",
                                                DOTENV_KEY, "readOnly", true));
    if (workload->secrets)
        json_array_append_new(mounts, json_pack(format, "name", "secret", "mountPath", SECRET_FOLDER,
                                                "subPath", NULL, "readOnly", true));
    return mounts;
}

static json_t *volumes(const struct workload *workload)
{
    json_t *volumes =
        json_pack("[{s:s, s:{s:s}}]", "name", "stack", "configMap", "name", workload->pod->name);
    json_auto_t *items = json_array();
    if (workload->exporter->pod_env.has_dotenv)
        json_array_append_new(items, json_pack("{s:s, s:s}", "key", DOTENV_KEY, "path", DOTENV_KEY));
    for (ptrdiff_t i = 0; i < shlen(workload->secrets); i++)
        json_array_append_new(items, json_pack("{s:s, s:s}", "key", workload->secrets[i].value, "path",
                                               workload->secrets[i].value));
    if (json_array_size(items))
        json_array_append_new(volumes,
                              json_pack("{s:s, s:{s:s, s:O}}", "name", "secret", "secret", "secretName",
                                        workload->exporter->cluster.name, "items", items));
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
            if (hmgeti(seen, port) < 0) {
                hmputs(seen, (__typeof__(*seen)){port});
                json_array_append_new(ports, json_pack("{s:i}", "containerPort", port));
            }
    hmfree(seen);
    return unless_empty(ports);
}

static json_t *main_container(struct workload *workload)
{
    struct exporter *exporter = workload->exporter;
    const char *workdir = exporter->options->workdir;
    const char *file = arena_printf(&workload->arena, "%s/" STACK_FILE, workdir);
    json_t *env = env_with_state_folder(workload);
    pod_env_add_env(&exporter->pod_env, (int)(workload->pod - exporter->cluster.pods), env);
    json_t *ready = json_pack("{s:{s:[s,s,s,s,s,s]}, s:i, s:i}", "exec", "command", "coppice", "wait",
                              "--timeout", "2s", "-f", file, "periodSeconds", 5, "timeoutSeconds", 5);
    json_t *alive = json_pack("{s:{s:[s,s,s,s]}, s:i, s:i}", "exec", "command", "coppice", "status", "-f",
                              file, "periodSeconds", 10, "timeoutSeconds", 5);
    return json_pack("{s:s, s:s, s:[s,s,s,s], s:s, s:o, s:o*, s:o, s:o, s:o}", "name", "coppice", "image",
                     exporter->options->image, "command", "coppice", "up", "-f", file, "workingDir",
                     *workdir ? workdir : "/", "env", env, "ports", container_ports(workload),
                     "readinessProbe", ready, "livenessProbe", alive, "volumeMounts",
                     volume_mounts(workload));
}

static json_int_t grace_period(const struct workload *workload)
{
    const struct export_source *source = workload->exporter->cluster.source;
    int64_t longest = 0;
    EACH (index, workload->pod->entries) {
        const struct entry *entry = &source->plan->spec->entries[index];
        if (entry->service && entry->service->shutdown == FOREVER)
            diag_warning(source->diag, entry->at,
                         "'%s' may take for ever to stop, but its pod is given a day", entry->name);
        if (workload->exporter->stop_seconds[index] > longest)
            longest = workload->exporter->stop_seconds[index];
    }
    return longest == FOREVER ? LONGEST_GRACE_SECONDS : longest;
}

static json_t *deployment(struct workload *workload)
{
    json_t *init = init_containers(workload);
    /* Kubernetes would otherwise set variables such as REDIS_PORT=tcp://… in every container. */
    json_t *pod = json_pack("{s:I, s:b, s:o*, s:[o], s:o}", "terminationGracePeriodSeconds",
                            grace_period(workload), "enableServiceLinks", false, "initContainers", init,
                            "containers", main_container(workload), "volumes", volumes(workload));

    /* A changed ConfigMap restarts nothing by itself; a changed annotation does. */
    AUTO_FREE char *files = json_dumps(workload->files, JSON_COMPACT);
    json_t *checksum = json_sprintf("%016" PRIx64, hash_string(HASH_START, files));

    /* As on one machine, a service that runs once never runs twice, not even during a rollout. */
    int replicas = workload->exporter->options->replicas[workload->pod->node];
    return json_pack("{s:i, s:{s:s}, s:{s:o}, s:{s:{s:o, s:{s:o}}, s:o}}", "replicas",
                     replicas == UNSET ? 1 : replicas, "strategy", "type",
                     replicas > 1 ? "RollingUpdate" : "Recreate", "selector", "matchLabels",
                     selector(workload), "template", "metadata", "labels", selector(workload), "annotations",
                     "checksum/config", checksum, "spec", pod);
}

static void add_services(struct workload *workload, struct text *out)
{
    const struct cluster *cluster = &workload->exporter->cluster;
    EACH (entry, workload->pod->entries) {
        if (!cluster->service_names[entry])
            continue;
        json_t *ports = json_array();
        EACH (port, cluster->ports[entry])
            json_array_append_new(ports, json_pack("{s:o, s:i, s:i}", "name", json_sprintf("tcp-%d", port),
                                                   "port", port, "targetPort", port));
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
    struct workload workload = {.exporter = exporter, .pod = pod};
    AUTO_TEXT struct text part = {0};
    pod_file_write(&exporter->cluster, pod, &exporter->pod_env.files, &workload.secrets, &part);
    if (part.length > LARGEST_CONFIG_MAP)
        diag_error(source->diag, source->plan->spec->entries[pod->entries[0]].at,
                   "%s takes %zu KiB of YAML, but a ConfigMap holds 1 MiB; 'after' in place of a depends_on "
                   "splits a domain",
                   source->plan->nodes[pod->node].name, part.length / 1024);
    workload.files = json_pack("{s:s}", STACK_FILE, part.bytes);
    json_t *spec = deployment(&workload);

    struct export_file file = {.name = xasprintf("%s.yaml", pod->name)};
    add_object(&workload, "v1", "ConfigMap", pod->name, "data", workload.files, &file.contents);
    add_object(&workload, "apps/v1", "Deployment", pod->name, "spec", spec, &file.contents);
    add_services(&workload, &file.contents);
    shfree(workload.secrets);
    arena_release(&workload.arena);
    return file;
}

struct export_file *export_kubernetes(const struct export_source *source,
                                      const struct kubernetes_options *options)
{
    AUTO(arena_release) struct arena arena = {0};
    struct exporter exporter = {.options = options, .cluster = cluster_place(source, &arena)};
    exporter.pod_env = pod_env_new(&exporter.cluster);
    exporter.stop_seconds = stop_seconds(source->plan->spec, exporter.cluster.pod_of);

    struct export_file *files = NULL;
    for (ptrdiff_t i = 0; i < arrlen(exporter.cluster.pods); i++)
        arrput(files, export_pod(&exporter, &exporter.cluster.pods[i]));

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
