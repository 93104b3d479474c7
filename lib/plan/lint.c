#include "plan/lint.h"

#include <string.h>

#include "base/containers.h"
#include "plan/host.h"
#include "plan/lint_listen.h"
#include "spec/script.h"

enum {
    MAX_REMARKS = 30,
    MAX_RESTARTS_PER_MS = 10, /* beyond any machine: it takes a fifth of a millisecond to start a process */
};

enum topic {
    TOPIC_READINESS,
    TOPIC_TEMPORARY,
    TOPIC_LIMIT,
    TOPIC_PORT,
    TOPIC_VARIABLE,
    TOPIC_PID_FILE,
    TOPIC_COUNT
};

static const char *const topic_names[TOPIC_COUNT] = {
    [TOPIC_READINESS] = "readiness checks", [TOPIC_TEMPORARY] = "temporary dependencies",
    [TOPIC_LIMIT] = "restart limits",       [TOPIC_PORT] = "ports",
    [TOPIC_VARIABLE] = "variables",         [TOPIC_PID_FILE] = "pid files",
};

struct lint {
    const struct plan *plan;
    struct diag *diag;
    size_t remarks[TOPIC_COUNT];
};

PRINTF(4)
static void add_finding(struct lint *lint, enum topic topic, struct position at, const char *format, ...)
{
    if (lint->remarks[topic]++ >= MAX_REMARKS)
        return;
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(lint->diag, SEVERITY_WARNING, at, format, arguments);
    va_end(arguments);
}

static struct position whole_file(const struct plan *plan)
{
    return (struct position){.file = plan->spec->count ? plan->spec->entries->at.file : plan->spec->file};
}

/* An edge that leads to an entry, or to a group around it. */
struct need {
    const struct entry *dependent;
    const struct reference *edge;
};

static void lint_need(struct lint *lint, const struct entry *entry, struct need need)
{
    const struct service *service = entry->service;
    if (!service || service->periodic || service->is_template)
        return;
    if (!service->ready_is_written && !service->pid_file)
        add_finding(
            lint, TOPIC_READINESS, entry->at,
            "'%s' has no readiness check, so '%s' may start before it can serve; add 'ready', or write "
            "'ready: started' if that is enough",
            entry->name, need.dependent->name);
    if (entry->restart == RESTART_TEMPORARY && !service_is_job(service))
        add_finding(lint, TOPIC_TEMPORARY, need.edge->at,
                    "'%s' depends on '%s', which is temporary: once that exits, nothing brings it back",
                    need.dependent->name, entry->name);
}

static void lint_dependencies(struct lint *lint)
{
    const struct plan *plan = lint->plan;
    const struct entry *entries = plan->spec->entries;
    AUTO_FREE struct need *needs = xcalloc(plan->spec->count, sizeof *needs);
    for (size_t i = plan->spec->count; i-- > 0;)
        EACH_REFERENCE (edge, entries[i].depends_on)
            needs[edge->target] = (struct need){&entries[i], edge};
    for (const struct plan_node *node = plan->nodes; node < plan->nodes + plan->count; node++)
        if (node->entry && node->entry->parent != UNSET && !needs[node->entry - entries].edge)
            needs[node->entry - entries] = needs[node->entry->parent];
    for (size_t i = 0; i < plan->spec->count; i++)
        if (needs[i].edge)
            lint_need(lint, &entries[i], needs[i]);
}

static void report_limit(struct lint *lint, const struct entry *entry, struct intensity limit,
                         const char *reason)
{
    add_finding(lint, TOPIC_LIMIT, entry ? entry->at : whole_file(lint->plan),
                "the limit of '%s' (max_restarts %d in %s) can never be reached%s",
                entry ? entry->name : "supervisor", limit.max_restarts, duration_format(limit.window).text,
                reason);
}

static void lint_rate(struct lint *lint, const struct entry *entry, struct intensity limit)
{
    if (limit.max_restarts / MAX_RESTARTS_PER_MS > limit.window)
        report_limit(lint, entry, limit, ": no process restarts that fast");
}

/* Failures that take `each` to notice cannot come often enough if the window is short. */
static void lint_slow_failure(struct lint *lint, const struct entry *entry, struct intensity limit,
                              const char *failure, millis each)
{
    if (limit.max_restarts == 0 || each <= limit.window / limit.max_restarts)
        return;
    AUTO_FREE char *reason =
        xasprintf(" by %s, which takes %s each time; raise max_seconds", failure, duration_format(each).text);
    report_limit(lint, entry, limit, reason);
}

static void lint_service_limit(struct lint *lint, const struct plan_node *node)
{
    const struct entry *entry = node->entry;
    const struct service *service = entry->service;
    const struct plan_node *supervisor = node->kind == NODE_POOL ? node : &lint->plan->nodes[node->parent];
    struct intensity limit = plan_limit(lint->plan, supervisor, service);
    bool has_own = service->intensity.max_restarts != UNSET || service->intensity.window != UNSET;
    if (entry->restart == RESTART_TEMPORARY || service->periodic) {
        if (has_own)
            report_limit(lint, entry, limit,
                         service->periodic ? ": a failed run is no crash"
                                           : ": it is temporary, and so never restarted");
        return;
    }
    if (has_own)
        lint_rate(lint, entry, limit);

    /* A default limit deserves no warning: slow failures already space out the restarts. */
    bool is_relied_on =
        has_own || entry->cooldown != UNSET || lint->plan->spec->policy.on_limit == ON_LIMIT_ESCALATE;
    if (is_relied_on && service->ready_timeout != FOREVER)
        lint_slow_failure(lint, entry, limit, "a start that times out", service->ready_timeout);
    millis to_fail;
    if (is_relied_on && service->health->kind == PROBE_WATCHDOG)
        lint_slow_failure(lint, entry, limit, "a failing health check", service->health->watchdog);
    else if (is_relied_on && service->health->kind != PROBE_NONE &&
             !__builtin_mul_overflow(service->health->interval, service->health->failures, &to_fail))
        lint_slow_failure(lint, entry, limit, "a failing health check", to_fail);
}

static void lint_limits(struct lint *lint)
{
    const struct plan *plan = lint->plan;
    lint_rate(lint, NULL, plan->spec->policy.intensity);
    for (size_t i = 0; i < plan->spec->count; i++) {
        const struct entry *entry = &plan->spec->entries[i];
        if (entry->group)
            lint_rate(lint, entry, entry->group->policy.intensity);
        else
            lint_service_limit(lint, &plan->nodes[plan->node_of_entry[i]]);
    }
}

/* The ports that it lists or else the one, on this machine, by which it is found ready. */
static int *claimed_ports(const struct service *service)
{
    int *ports = NULL;
    const struct endpoints lists[] = {service->declared_ports, service->listen};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH_ENDPOINT (endpoint, lists[i])
            if (endpoint->port && !endpoint->is_automatic) /* here, its number is only a placeholder */
                arrput(ports, endpoint->port);
    const struct probe_spec *probe = service->ready;
    /* One that lists its ports may well be probed through another, such as a proxy. */
    if (probe_is_of_this_machine(probe) && (probe->kind == PROBE_TCP || probe->kind == PROBE_HTTP) &&
        !service->ports.count)
        arrput(ports, probe->port);
    return ports;
}

struct claim {
    const struct entry *entry;
    int instance;
};

/* Returns whether it has ports, and all were free. */
static bool claim_ports(struct lint *lint, struct claim **claims, struct claim own,
                        const struct service *service)
{
    AUTO_ARRAY int *ports = claimed_ports(service);
    if (ports && !*claims)
        *claims = xcalloc(LAST_PORT + 1, sizeof **claims);
    EACH (port, ports) {
        struct claim other = (*claims)[port];
        if (other.entry == own.entry && other.instance != own.instance &&
            !service_holds_port(service, port)) {
            add_finding(lint, TOPIC_PORT, own.entry->at,
                        "the replicas of '%s' all claim port %d; ${COPPICE_REPLICA} can give each its own",
                        own.entry->name, port);
            return false;
        }
        if (other.entry && other.entry != own.entry) {
            add_finding(lint, TOPIC_PORT, own.entry->at, "'%s' claims port %d, as '%s' does on line %u",
                        own.entry->name, port, other.entry->name, other.entry->at.line);
            return false;
        }
        (*claims)[port] = own;
    }
    return ports != NULL;
}

static void lint_ports(struct lint *lint)
{
    const struct plan *plan = lint->plan;
    AUTO_FREE struct claim *claims = NULL;
    for (size_t i = 0; i < plan->spec->count; i++) {
        const struct entry *entry = &plan->spec->entries[i];
        /* These may never run at the same time as the other. */
        if (entry->group || !service_starts_by_itself(plan->spec, entry->service) ||
            service_is_job(entry->service))
            continue;
        bool goes_on = true;
        for (int number = 1; goes_on && number <= plan_instances(&plan->nodes[plan->node_of_entry[i]]);
             number++) {
            AUTO(arena_release) struct arena arena = {0};
            const struct service *service =
                number == 1 ? entry->service : spec_instance(plan->spec, entry, number, &arena, lint->diag);
            goes_on = service && claim_ports(lint, &claims, (struct claim){entry, number}, service);
        }
    }
}

static void lint_variables(struct lint *lint, const struct entry *entry)
{
    AUTO_FREE char *warning = script_variable_warning(lint->plan->spec, entry->service);
    if (warning)
        add_finding(lint, TOPIC_VARIABLE, entry->at, "'%s' %s", entry->name, warning);
}

struct pid_file_claim {
    const char *key; /* the path */
    const struct entry *value;
};

static void lint_pid_file(struct lint *lint, struct pid_file_claim **claims, const struct entry *entry)
{
    const char *path = entry->service->pid_file;
    if (!path)
        return;
    const struct entry *other = shget(*claims, path);
    shput(*claims, path, entry);
    if (other)
        add_finding(lint, TOPIC_PID_FILE, entry->at, "'%s' has the same pid_file as '%s' on line %u",
                    entry->name, other->name, other->at.line);
    if (entry->service->replicas < 2 && !entry->service->is_template)
        return;
    AUTO(arena_release) struct arena arena = {0};
    const struct service *second = spec_instance(lint->plan->spec, entry, 2, &arena, lint->diag);
    if (second && second->pid_file && strcmp(second->pid_file, path) == 0)
        add_finding(lint, TOPIC_PID_FILE, entry->at,
                    "the instances of '%s' all have one pid_file; ${COPPICE_REPLICA} can give each its own",
                    entry->name);
}

static void lint_processes(struct lint *lint)
{
    const struct spec *spec = lint->plan->spec;
    struct pid_file_claim *claims = NULL;
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (entry->service) {
            lint_variables(lint, entry);
            lint_pid_file(lint, &claims, entry);
        }
    }
    shfree(claims);
}

void plan_lint(const struct plan *plan, struct diag *diag)
{
    struct lint lint = {.plan = plan, .diag = diag};
    size_t first = arrlenu(diag->findings);
    lint_dependencies(&lint);
    lint_limits(&lint);
    lint_ports(&lint);
    for (size_t i = 0; i < plan->spec->count; i++)
        lint_listen(&plan->spec->entries[i], diag);
    lint_processes(&lint);
    diag_sort(diag, first);
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        if (lint.remarks[topic] > MAX_REMARKS)
            diag_note(diag, whole_file(plan), "%zu more warnings about %s are not shown",
                      lint.remarks[topic] - MAX_REMARKS, topic_names[topic]);
}

void plan_lint_host(const struct plan *plan, struct diag *diag)
{
    for (size_t i = 0; i < plan->spec->count; i++)
        host_check_service(plan->spec, &plan->spec->entries[i], diag);
}
