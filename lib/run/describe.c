#include "run/describe.h"
#include <string.h>
#include <unistd.h>

#include "run/incidents.h"
#include "run/limits.h"
#include "run/readiness.h"
#include "run/schedules.h"
#include "run/unit.h"

/* Once the stack is stopping, nothing is waiting any more. */
static enum state shown_state(const struct supervisor *supervisor, const struct node *node)
{
    enum state state = node_state(node);
    bool is_called_off =
        core_is_stopping(supervisor->core) && (state == STATE_WAITING || state == STATE_BACKOFF);
    return is_called_off ? STATE_STOPPED : state;
}

static json_t *pid_of(const struct node *node)
{
    return node_pid(node) ? json_integer(node_pid(node)) : json_null();
}

static void add_process(json_t *row, const struct invocation *invocation)
{
    AUTO_FREE char *cgroup = process_tree_cgroup(&invocation->tree);
    if (invocation->tree.is_alive)
        json_object_set_new(row, "uptime_ms", json_integer(loop_now() - invocation->started_at));
    if (cgroup)
        json_object_set_new(row, "cgroup", json_text(cgroup));
    AUTO_TEXT struct text failure = {0};
    readiness_describe_failure(invocation, &failure);
    if (failure.length)
        json_object_set_new(row, "probe_failure", json_text(failure.bytes));
    if (invocation->status_text)
        json_object_set_new(row, "status_text", json_text(invocation->status_text));
}

static json_t *time_left(const struct node *node)
{
    millis left = node->timer.deadline - loop_now();
    return json_integer(left > 0 ? left : 0);
}

static void add_schedule(json_t *row, const struct supervisor *supervisor, const struct node *node)
{
    schedules_describe(supervisor, node, row);
    json_object_set_new(row, "failed_runs", json_integer(node->periodic.failed_runs));
    if (node->timer.kind == TIMER_NEXT_RUN)
        json_object_set_new(row, "next_run_in_ms", time_left(node));
}

static void add_named_port(json_t *row, const struct endpoint *endpoint)
{
    if (!endpoint->name || !endpoint->port)
        return;
    if (!json_object_get(row, "named_ports"))
        json_object_set_new(row, "named_ports", json_object());
    json_object_set_new(json_object_get(row, "named_ports"), endpoint->name, json_integer(endpoint->port));
}

static const char *update_step(const struct node *node)
{
    if (node->update.trial)
        return node->timer.kind == TIMER_MONITOR ? "monitoring" : "starting";
    if (node->actual.previous.invocation)
        return "draining";
    if (node->update.is_obsolete)
        return "removing";
    return node->update.is_pinned || node->pending.is_deferred ? "waiting" : NULL;
}

static void add_update(json_t *row, const struct node *node)
{
    const struct invocation *other = unit_find_invocation(node->user, node->actual.previous.invocation);
    const char *step = update_step(node);
    if (step)
        json_object_set_new(row, "update",
                            json_pack("{ss so* so*}", "step", step, "other_pid",
                                      other && other->tree.is_alive ? json_integer(other->tree.pid) : NULL,
                                      "monitor_left_ms",
                                      node->timer.kind == TIMER_MONITOR ? time_left(node) : NULL));
    if (node->actual.version == VERSION_UNKNOWN && !node_is_down(node))
        json_object_set_new(row, "stale", json_true());
}

static void add_definition(json_t *row, const struct service *service)
{
    if (service->description)
        json_object_set_new(row, "description", json_text(service->description));
    if (service->ports.count)
        json_object_set_new(row, "ports", json_array());
    for (size_t index = 0; index < service->ports.count; index++)
        json_array_append_new(json_object_get(row, "ports"), json_integer(service->ports.items[index]));
    EACH_ENDPOINT (port, service->declared_ports)
        add_named_port(row, port);
    if (service->listen.count)
        json_object_set_new(row, "listen", json_array());
    EACH_ENDPOINT (held, service->listen) {
        add_named_port(row, held);
        json_array_append_new(json_object_get(row, "listen"), json_text(held->address));
    }
}

struct known_cause {
    struct node *key, *value;
};

/* As node_root_cause, without walking a long chain again for each of its links. */
static struct node *root_cause(struct node *node, struct known_cause **known)
{
    AUTO_ARRAY struct node **path = NULL;
    for (; node->wait.blocker && !node_is_delayed(node) && hmgeti(*known, node) < 0;
         node = node->wait.blocker)
        arrput(path, node);
    struct node *cause = hmgeti(*known, node) >= 0 ? hmget(*known, node) : node_root_cause(node);
    EACH (link, path)
        hmput(*known, link, cause);
    return cause;
}

static json_t *describe_row(const struct supervisor *supervisor, struct node *node,
                            struct known_cause **known)
{
    const struct unit *unit = node->user;
    enum state state = shown_state(supervisor, node);
    json_t *row =
        json_pack("{ss ss ss so sI}", "name", node->name, "service",
                  node->def.entry ? node->def.entry->name : node->name, "state", state_names[state], "pid",
                  pid_of(node), "restarts", (json_int_t)(node->actual.starts ? node->actual.starts - 1 : 0));
    const struct invocation *invocation = node_invocation(node);
    if (invocation)
        add_process(row, invocation);
    if (unit && unit->last_exit)
        json_object_set_new(row, "last_exit", json_text(unit->last_exit));
    if (unit && unit->incidents)
        json_object_set_new(row, "incidents", json_integer((json_int_t)unit->incidents));
    if (node->def.is_periodic)
        add_schedule(row, supervisor, node);
    add_update(row, node);
    if (node->desired.hold)
        json_object_set_new(row, "held", json_true());
    const struct node *cause = state == STATE_WAITING ? root_cause(node, known) : node;
    if (cause != node)
        json_object_set_new(row, "waiting_for", json_string(cause->name));
    if (state == STATE_BACKOFF && node_delayer(node))
        json_object_set_new(row, "retry_in_ms", time_left(node_delayer(node)));

    AUTO(arena_release) struct arena arena = {0};
    AUTO(diag_release) struct diag diag = {0};
    const struct service *service =
        invocation && invocation->service
            ? invocation->service
            : node_service(node, core_plan_of(supervisor->core, node)->spec, &arena, &diag);
    if (service) {
        add_definition(row, service);
        limits_describe(service, invocation, row);
    }
    return row;
}

/* Takes over the object, and leaves it open for more keys. */
static void open_object(struct text *out, json_t *object)
{
    json_add_line(out, object);
    json_decref(object);
    text_resize(out, out->length - strlen("}\n"));
}

static void add_tree(const struct supervisor *supervisor, const struct node *node, struct text *out)
{
    if (node_is_service(node)) {
        text_printf(out, "{\"name\":\"%s\",\"restart\":\"%s\"}", node->name,
                    restart_names[node->def.restart]);
        return;
    }
    struct intensity limit = node_child_limit(node);
    json_t *seconds =
        limit.window % 1000 ? json_real((double)limit.window / 1000) : json_integer(limit.window / 1000);
    open_object(out,
                json_pack("{ss ss si so ss}", "name", node->name, "strategy",
                          node_is_template(node) ? "simple_one_for_one" : strategy_names[node->def.strategy],
                          "max_restarts", limit.max_restarts, "max_seconds", seconds, "state",
                          state_names[shown_state(supervisor, node)]));
    text_add_string(out, ",\"children\":[");
    EACH_CHILD (child, node) {
        add_tree(supervisor, child, out);
        text_add_string(out, child->next ? "," : "");
    }
    text_add_string(out, "]}");
}

/* Row by row, since as one JSON value a large stack would take more memory than all else in the supervisor.
 */
void describe_status(struct supervisor *supervisor, struct text *out)
{
    struct core *core = supervisor->core;
    struct node *root = core_root(core);
    open_object(out, json_pack("{si ss sI so so so ss ss}", "pid", getpid(), "version", COPPICE_VERSION,
                               "uptime_ms", (json_int_t)(loop_now() - supervisor->began), "name",
                               json_text(supervisor_name(supervisor)), "file",
                               json_text(supervisor_spec(supervisor)->file), "state_dir",
                               json_text(supervisor->options->state_folder), "phase",
                               core_is_stopping(core)  ? "stopping"
                               : core_is_booting(core) ? "booting"
                                                       : "running",
                               "containment",
                               reaper_identity(supervisor->reaper)->cgroup ? "cgroup" : "subreaper"));
    text_printf(out, ",\"open_incidents\":%zu,\"rollbacks\":%lu", incidents_count_open(supervisor),
                supervisor->rollbacks);
    if (supervisor->options->is_for_run)
        text_printf(out, ",\"run_pid\":%d", getppid());
    if (core_deploy_state(core))
        text_printf(out, ",\"deploy\":\"%s\"",
                    core_deploy_state(core) == DEPLOY_FORWARD ? "updating" : "rolling_back");
    text_add_string(out, ",\"services\":[");
    const char *separator = "";
    struct known_cause *known = NULL;
    EACH_IN_SUBTREE (node, root) {
        if (node_is_service(node)) {
            text_add_string(out, separator);
            open_object(out, describe_row(supervisor, node, &known));
            text_add_string(out, "}");
            separator = ",";
        }
    }
    hmfree(known);
    text_add_string(out, "],\"tree\":");
    add_tree(supervisor, root, out);
    text_add_string(out, "}");
}

static void add_edges(json_t *edges, const struct spec *spec, const struct entry *from,
                      struct references list, const char *kind)
{
    EACH_REFERENCE (edge, list)
        json_array_append_new(edges, json_pack("{ss ss ss so*}", "from", from->name, "to",
                                               spec->entries[edge->target].name, "kind", kind, "restart",
                                               edge->no_restart ? json_false() : NULL));
}

json_t *describe_graph(const struct spec *spec)
{
    json_t *edges = json_array();
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        add_edges(edges, spec, entry, entry->depends_on, "depends_on");
        add_edges(edges, spec, entry, entry->after, "after");
        add_edges(edges, spec, entry, entry->shares_state_with, "shares_state_with");
    }
    return json_pack("{so}", "edges", edges);
}

static void add_wait(json_t *edges, const char *from, const char *to)
{
    json_array_append_new(edges, json_pack("{ss ss}", "from", from, "to", to));
}

/* A group is two vertices: "NAME" waits for its children, and they wait for "<NAME", which has its edges. */
static const char *start_of(const struct entry *entry, struct arena *arena)
{
    return entry->group ? arena_printf(arena, "<%s", entry->name) : entry->name;
}

json_t *describe_waits(const struct spec *spec)
{
    AUTO(arena_release) struct arena arena = {0};
    json_t *edges = json_array();
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        const char *start = start_of(entry, &arena), *previous = NULL;
        EACH_REFERENCE (edge, entry->depends_on)
            add_wait(edges, start, spec->entries[edge->target].name);
        EACH_REFERENCE (edge, entry->after)
            add_wait(edges, start, spec->entries[edge->target].name);
        for (size_t i = 0; entry->group && i < entry->group->children.count; i++) {
            const struct entry *child = &spec->entries[entry->group->children.items[i].target];
            add_wait(edges, entry->name, child->name);
            add_wait(edges, start_of(child, &arena), start);
            if (previous && entry->group->serial)
                add_wait(edges, start_of(child, &arena), previous);
            previous = child->name;
        }
    }
    return edges;
}

json_t *describe_children(const struct node *supervisor)
{
    json_t *children = json_array();
    EACH_CHILD (child, supervisor) {
        if (child->desired.listed)
            json_array_append_new(children,
                                  json_pack("{ss ss ss so}", "name", child->name, "type",
                                            node_is_service(child) ? "worker" : "supervisor", "state",
                                            state_names[node_state(child)], "pid", pid_of(child)));
    }
    return json_pack("{so}", "children", children);
}

json_t *describe_child_counts(const struct node *supervisor)
{
    int active = 0, workers = 0, supervisors = 0;
    EACH_CHILD (child, supervisor) {
        if (child->desired.listed) {
            *(node_is_service(child) ? &workers : &supervisors) += 1;
            active += node_is_service(child) ? child->actual.phase != PHASE_DOWN : child->desired.wanted;
        }
    }
    return json_pack("{si si si si}", "specs", node_is_template(supervisor) ? 1 : workers + supervisors,
                     "active", active, "supervisors", supervisors, "workers", workers);
}
