#include "run/limits.h"

#include "base/exit_code.h"
#include "proc/usage.h"
#include "run/failure.h"
#include "run/readiness.h"
#include "run/report.h"

#include <string.h>
#include <unistd.h>

/* Made when the first service with such a limit starts. */
struct limiter {
    struct supervisor *supervisor;
    unsigned tried, enabled; /* sets of controllers */
    struct timer watch;
};

static const char *const key_names[CONTROLLER_COUNT] = {
    [CONTROLLER_MEMORY] = "memory", [CONTROLLER_CPU] = "cpu", [CONTROLLER_PIDS] = "tasks"};

struct cgroup_limits limits_of(const struct service *service)
{
    const struct limits *limits = service->limits;
    if (!limits)
        return (struct cgroup_limits){0};
    return (struct cgroup_limits){{[CONTROLLER_MEMORY] = limits->memory,
                                   [CONTROLLER_CPU] = limits->millicores,
                                   [CONTROLLER_PIDS] = limits->tasks}};
}

static unsigned needs_of(const struct service *service)
{
    struct cgroup_limits limits = limits_of(service);
    return controllers_for(&limits);
}

/* Returns all that are on. */
static unsigned enable(const struct reaper *reaper, unsigned wanted, pid_t companion)
{
    const char *folder = reaper_identity(reaper)->cgroup;
    if (folder && wanted)
        controllers_enable(folder, wanted, companion);
    return folder ? controllers_enabled(folder) : 0;
}

static bool is_watched(const struct invocation *invocation)
{
    const struct limiter *limiter = invocation->unit->supervisor->limiter;
    return limiter && invocation->service && limits_of(invocation->service).values[CONTROLLER_MEMORY] &&
           (!(limiter->enabled & 1U << CONTROLLER_MEMORY) || invocation->predates_controller);
}

/* The core will have it stopped, after its dependents. */
static void fail(struct invocation *invocation)
{
    readiness_cancel(invocation);
    unit_set_last_exit(invocation, EXIT_FAILED, "went past its memory limit of %s",
                       size_format((uint64_t)invocation->service->limits->memory).text);
    failure_of_process(invocation, EVENT_EXITED, json_pack("{ss ss}", "reason", "crash", "limit", "memory"));
}

static void on_watch(struct timer *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct limiter, watch)->supervisor;
    AUTO(orphans_release) struct orphans *orphans = reaper_orphans(supervisor->reaper);
    AUTO_ARRAY struct invocation **too_large = NULL;
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        EACH_INVOCATION (invocation, node->user) {
            if (!is_watched(invocation) || invocation->state >= INVOCATION_FAILED)
                continue;
            timer_set(timer, MEMORY_WATCH_MS, on_watch);
            AUTO_ARRAY pid_t *members = process_tree_members(&invocation->tree, orphans);
            if (!invocation->instruction &&
                usage_exceeds(members, (uint64_t)invocation->service->limits->memory))
                arrput(too_large, invocation);
        }
    }
    EACH (invocation, too_large)
        fail(invocation);
    supervisor_dispatch(supervisor);
}

static void pass_on_nice(struct invocation *invocation, unsigned enabled)
{
    if (enabled & 1U << CONTROLLER_CPU && invocation->service->attributes->nice != INHERITED)
        process_tree_set_nice(&invocation->tree, invocation->service->attributes->nice);
}

static void enable_more(struct limiter *limiter, unsigned wanted)
{
    struct supervisor *supervisor = limiter->supervisor;
    /* The caller of `up -d` waits for the boot, in the same cgroup. */
    bool has_caller = supervisor->options->detach && core_is_booting(supervisor->core);
    unsigned added = enable(supervisor->reaper, wanted, has_caller ? getppid() : 0) & ~limiter->enabled;
    limiter->enabled |= added;
    struct node *root = core_root(supervisor->core);
    for (struct node *node = added ? root : NULL; node; node = node_next(node, root)) {
        EACH_INVOCATION (invocation, node->user) {
            if (invocation->state == INVOCATION_NEW || !invocation->service)
                continue;
            invocation->predates_controller |= (added & 1U << CONTROLLER_MEMORY) != 0;
            pass_on_nice(invocation, added);
        }
    }
}

static unsigned needs_of_stack(const struct spec *spec)
{
    unsigned set = 0;
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        set |= entry->service ? needs_of(entry->service) : 0;
    return set;
}

static struct limiter *limiter_of(struct supervisor *supervisor)
{
    if (!supervisor->limiter) {
        supervisor->limiter = xcalloc(1, sizeof *supervisor->limiter);
        *supervisor->limiter =
            (struct limiter){.supervisor = supervisor, .enabled = enable(supervisor->reaper, 0, 0)};
    }
    return supervisor->limiter;
}

/* Does all that the invocation's limits need, except in its own cgroup. */
static void provide_for(struct invocation *invocation)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    struct limiter *limiter = limiter_of(supervisor);
    unsigned untried = needs_of(invocation->service) & ~limiter->tried;
    if (untried) {
        untried |= needs_of_stack(invocation->config->stack.spec) & ~limiter->tried;
        limiter->tried |= untried;
        enable_more(limiter, untried);
        AUTO_FREE char *warning = controllers_warning(untried & ~limiter->enabled);
        if (warning)
            report_warning(supervisor, NULL, "%s", warning);
    }
    if (is_watched(invocation) && !timer_is_set(&limiter->watch))
        timer_set(&limiter->watch, MEMORY_WATCH_MS, on_watch);
}

void limits_prepare(struct invocation *invocation, struct launch *launch)
{
    const struct service *service = invocation->service;
    if (!needs_of(service))
        return;
    provide_for(invocation);
    struct cgroup_limits limits = limits_of(service);
    launch->request.cgroup_limits = arena_copy(&launch->arena, &limits, sizeof limits);
}

static void apply(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    if (!invocation->tree.is_alive || !(needs_of(invocation->service) || invocation->tree.has_limits))
        return;
    provide_for(invocation);
    struct cgroup_limits limits = limits_of(invocation->service);
    int error = process_tree_set_limits(&invocation->tree, &limits);
    if (error)
        report_warning(unit->supervisor, unit->node->name, "its limits hold only from its next start: %s",
                       strerror(-error));
}

void limits_follow_start(struct invocation *invocation)
{
    const struct limiter *limiter = invocation->unit->supervisor->limiter;
    if (limiter)
        pass_on_nice(invocation, limiter->enabled);
}

void limits_apply(struct supervisor *supervisor)
{
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root)
        EACH_INVOCATION (invocation, node->user)
            apply(invocation);
}

void limits_carry(struct supervisor *supervisor, struct handover stack)
{
    if (!supervisor->limiter && !handover_has(stack, "tried_limits"))
        return;
    struct limiter *limiter = limiter_of(supervisor);
    struct handover tried = handover_part(stack, "tried_limits");
    for (int controller = 0; controller < CONTROLLER_COUNT; controller++)
        limiter->tried |=
            (unsigned)handover_flag(tried, key_names[controller], limiter->tried & 1U << controller)
            << controller;
    if (stack.is_taking)
        limits_apply(supervisor);
}

void limits_describe(const struct service *service, const struct invocation *invocation, json_t *row)
{
    unsigned wanted = needs_of(service);
    if (!wanted)
        return;
    const struct limits *limits = service->limits;
    json_object_set_new(row, "limits",
                        json_pack("{so* so* so*}", "memory",
                                  limits->memory ? json_integer(limits->memory) : NULL, "cpu",
                                  limits->millicores ? json_real(limits->millicores / 1000.0) : NULL, "tasks",
                                  limits->tasks ? json_integer(limits->tasks) : NULL));
    const struct limiter *limiter = invocation ? invocation->unit->supervisor->limiter : NULL;
    if (!limiter || !invocation->tree.is_alive)
        return;
    json_t *enforcement = json_object();
    for (int controller = 0; controller < CONTROLLER_COUNT; controller++) {
        const char *means = limiter->enabled & 1U << controller ? "cgroup"
                            : controller == CONTROLLER_MEMORY   ? "watch"
                                                                : "none";
        if (wanted & 1U << controller)
            json_object_set_new(enforcement, key_names[controller], json_string(means));
    }
    json_object_set_new(row, "enforcement", enforcement);
}

void limits_close(struct supervisor *supervisor)
{
    if (supervisor->limiter)
        timer_cancel(&supervisor->limiter->watch);
    free(supervisor->limiter);
}
