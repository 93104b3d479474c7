#include "convert/export/pod_env.h"

#include <string.h>

#include "base/containers.h"
#include "spec/peers.h"
#include "spec/port_variables.h"

struct host_variable {
    const char *key;
    int entry, rival; /* the service that it names, and another that it could name, or UNSET */
};

struct port_owner {
    const char *key; /* COPPICE_PORT_NAME */
    int entry, number;
};

static void add_port_owner(struct pod_env *pod_env, int entry, const char *name)
{
    const struct entry *owner = &pod_env->cluster->source->plan->spec->entries[entry];
    const struct endpoint *port = service_port(owner->service, name);
    AUTO_FREE char *variable = port_variable(owner->name, name);
    if (port)
        shputs(pod_env->ports,
               ((struct port_owner){arena_strdup(pod_env->cluster->arena, variable), entry, port->port}));
}

static void index_ports(struct pod_env *pod_env, int entry)
{
    const struct service *service = pod_env->cluster->source->plan->spec->entries[entry].service;
    if (!service || !service->ports.count)
        return;
    add_port_owner(pod_env, entry, NULL);
    for (int is_held = 0; is_held < 2; is_held++)
        EACH_ENDPOINT (port, is_held ? service->listen : service->declared_ports)
            if (port->name)
                add_port_owner(pod_env, entry, port->name);
}

static const char *host_variable_of(const char *service, struct arena *arena)
{
    AUTO_TEXT struct text name = {0};
    peer_variable(service, &name);
    return arena_strdup(arena, name.bytes);
}

struct pod_env pod_env_new(const struct cluster *cluster)
{
    const struct spec *spec = cluster->source->plan->spec;
    struct pod_env pod_env = {.cluster = cluster, .has_dotenv = folder_has_dotenv(spec->folder)};
    for (int i = 0; i < (int)spec->count; i++) {
        index_ports(&pod_env, i);
        const char *name = host_variable_of(spec->entries[i].name, cluster->arena);
        if (shgeti(pod_env.hosts, name) >= 0)
            shgetp(pod_env.hosts, name)->rival = i;
        else
            shputs(pod_env.hosts, ((struct host_variable){name, i, UNSET}));
    }
    return pod_env;
}

void pod_env_release(struct pod_env *pod_env)
{
    shfree(pod_env->hosts);
    shfree(pod_env->ports);
    shfree(pod_env->variables);
    shfree(pod_env->files);
}

/* Within a pod it stays loopback: a Service leads nowhere until the whole pod is ready. */
static void add_host(struct pod_env *pod_env, int pod, struct variable variable, json_t *env)
{
    const struct cluster *cluster = pod_env->cluster;
    const struct entry *entries = cluster->source->plan->spec->entries;
    const struct host_variable *host = shgetp_null(pod_env->hosts, variable.key);
    struct diag *diag = cluster->source->diag;
    if (!host)
        return;
    if (host->rival != UNSET)
        diag_error(diag, variable.at, "%s could mean '%s' or '%s'; rename one of them", variable.key,
                   entries[host->entry].name, entries[host->rival].name);
    else if (cluster->pod_of[host->entry] == pod)
        return;
    else if (!cluster->service_names[host->entry])
        diag_error(diag, variable.at,
                   "%s cannot lead to '%s', which is in another pod and has no Service; give it 'ports'",
                   variable.key, entries[host->entry].name);
    else {
        cluster_warn_if_only_loopback(cluster, host->entry);
        json_array_append_new(
            env, json_pack("{s:s, s:s}", "name", variable.key, "value", cluster->service_names[host->entry]));
    }
}

/* The pod's file has no other pod's services, so the environment gives their ports. */
static void add_port(struct pod_env *pod_env, int pod, struct variable variable, struct variable *variables,
                     json_t *env)
{
    const struct cluster *cluster = pod_env->cluster;
    const struct port_owner *owner = shgetp_null(pod_env->ports, variable.key);
    if (!owner || cluster->pod_of[owner->entry] == pod)
        return;
    const struct port *port = ports_find(cluster->ports[owner->entry], owner->number);
    if (!port) {
        diag_error(
            cluster->source->diag, variable.at,
            "%s is a port of '%s', which is in another pod, and no manifest has it; write its number there",
            variable.key, cluster->source->plan->spec->entries[owner->entry].name);
        return;
    }
    const char *name = cluster->source->plan->spec->entries[owner->entry].name;
    const char *host = host_variable_of(name, cluster->arena);
    if (shgeti(variables, host) < 0 || shgets(variables, host).is_implied)
        diag_warning(cluster->source->diag, variable.at,
                     "'%s' is in another pod, so this port is at ${%s}, not on loopback", name, host);
    cluster_warn_if_loopback(cluster, owner->entry, port);
    json_array_append_new(
        env, json_pack("{s:s, s:o}", "name", variable.key, "value", json_sprintf("%d", port->number)));
}

/* A program may read the variable itself, where the file does not show it. */
static void add_awaited_hosts(struct pod_env *pod_env, struct references edges, struct variable **variables)
{
    const struct cluster *cluster = pod_env->cluster;
    const struct entry *entries = cluster->source->plan->spec->entries;
    EACH_REFERENCE (edge, edges) {
        if (!cluster->service_names[edge->target])
            continue;
        const char *name = host_variable_of(entries[edge->target].name, cluster->arena);
        if (shgeti(*variables, name) < 0 && shgets(pod_env->hosts, name).rival == UNSET)
            shputs(*variables, ((struct variable){.key = name, .at = edge->at, .is_implied = true}));
    }
}

void pod_env_add_env(struct pod_env *pod_env, int pod, json_t *env)
{
    const struct cluster *cluster = pod_env->cluster;
    struct variable *variables = NULL;
    definitions_add_variables(&cluster->definitions, UNSET, &variables);
    EACH (entry, cluster->pods[pod].entries) {
        definitions_add_variables(&cluster->definitions, entry, &variables);
        add_awaited_hosts(pod_env, cluster->source->plan->spec->entries[entry].after, &variables);
        add_awaited_hosts(pod_env, cluster->source->plan->spec->entries[entry].depends_on, &variables);
    }
    for (ptrdiff_t i = 0; i < shlen(variables); i++) {
        struct variable variable = variables[i];
        if (strncmp(variable.key, PEER_PREFIX, strlen(PEER_PREFIX)) == 0)
            add_host(pod_env, pod, variable, env);
        add_port(pod_env, pod, variable, variables, env);
        if (variable_is_builtin(variable.key))
            continue;
        json_array_append_new(env,
                              json_pack("{s:s, s:{s:{s:s, s:s, s:o*}}}", "name", variable.key, "valueFrom",
                                        "secretKeyRef", "name", cluster->name, "key", variable.key,
                                        "optional", variable.is_required ? NULL : json_true()));
        if (variable.is_set)
            shputs(pod_env->variables, variable);
    }
    shfree(variables);
}

void pod_env_explain_secret(const struct pod_env *pod_env, const char *namespace, struct text *out)
{
    if (!pod_env->has_dotenv && !shlen(pod_env->variables) && !shlen(pod_env->files))
        return;
    text_printf(
        out,
        "# Values from the environment and from dotenv files are not in these manifests, but in a Secret.\n"
        "# Make it first, in the stack's folder:\n"
        "#   kubectl create secret generic %s",
        pod_env->cluster->name);
    if (namespace)
        text_printf(out, " --namespace %s", namespace);
    if (pod_env->has_dotenv)
        text_add_string(out, " \\\n#     --from-file=" DOTENV_KEY "=.env");
    for (ptrdiff_t i = 0; i < shlen(pod_env->files); i++) {
        text_printf(out, " \\\n#     --from-file=%s=", pod_env->files[i].value);
        text_add_shell_quoted(out, pod_env->files[i].key);
    }
    for (ptrdiff_t i = 0; i < shlen(pod_env->variables); i++)
        text_printf(out, " \\\n#     --from-literal=%s=\"$%s\"", pod_env->variables[i].key,
                    pod_env->variables[i].key);
    text_add_string(out, "\n");
}
