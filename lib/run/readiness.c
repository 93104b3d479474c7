#include "run/readiness.h"

#include "base/exit_code.h"
#include "proc/membership.h"
#include "run/failure.h"
#include "run/pid_file.h"
#include "run/port_conflict.h"
#include "run/report.h"
#include "run/wait_report.h"
#include "spec/compare.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* How long an adopted service gets to say that it is ready, which it may have done while nobody listened. */
enum { NOTIFY_GRACE_MS = 5000 };
/* The least that is added to a `ready_timeout` which has passed while the supervisor could not look. */
enum { LAST_CHANCE_MS = 2000 };

void readiness_cancel(struct invocation *invocation)
{
    pid_file_cancel(invocation);
    probe_free(&invocation->probe);
    timer_cancel(&invocation->ready_timer);
}

static struct helper_process *run_probe(void *invocation, const struct command_line *command,
                                        struct capture *output, helper_callback *on_done, void *context,
                                        struct text *problem)
{
    return invocation_run(invocation, command, output, on_done, context, problem);
}

static void on_shortage(void *context, const char *reason)
{
    const struct unit *unit = ((struct invocation *)context)->unit;
    report_warning(unit->supervisor, unit->node->name,
                   "its probe cannot be run, which counts as no failure: %s", reason);
}

/* The unit's last exit says how. The core will have it stopped, after its dependents. */
static void fail(struct invocation *invocation, enum event_kind event)
{
    readiness_cancel(invocation);
    failure_of_process(invocation, event, NULL);
    supervisor_dispatch(invocation->unit->supervisor);
}

/* While an old and a new process share a socket, either may be the one that has answered a probe. */
static bool is_probe_ambiguous(const struct invocation *invocation)
{
    const struct node *node = invocation->unit->node, *top = node_is_instance(node) ? node->parent : node;
    enum probe_kind kind = invocation->service->health->kind;
    if (kind != PROBE_TCP && kind != PROBE_HTTP)
        return false;
    for (const struct node *each = top; each; each = node_next(each, top))
        if (node_has_previous_up(each) && (each == node || invocation->service->listen.count))
            return true;
    return false;
}

static void watch_health(struct invocation *invocation);

static void on_unhealthy(void *context)
{
    struct invocation *invocation = context;
    if (is_probe_ambiguous(invocation)) {
        watch_health(invocation);
        return;
    }
    AUTO_TEXT struct text check = {0};
    probe_describe(invocation->service->health, invocation->probe, &check);
    unit_set_last_exit(invocation, EXIT_FAILED, "failed its health check, which waited for %s", check.bytes);
    fail(invocation, EVENT_UNHEALTHY);
}

static void watch_health(struct invocation *invocation)
{
    static const struct probe_owner owner = {
        .on_verdict = on_unhealthy, .run = run_probe, .on_shortage = on_shortage};
    probe_free(&invocation->probe);
    if (!arrlen(invocation->attached)) /* it may be at a breakpoint */
        invocation->probe = probe_health(invocation->service->health, &owner, invocation);
    invocation_route_output(invocation);
}

void readiness_review_health(struct invocation *invocation)
{
    if (invocation->state == INVOCATION_READY && !invocation->unit->node->def.is_periodic)
        watch_health(invocation);
}

static void become_ready(void *context)
{
    struct invocation *invocation = context;
    struct unit *unit = invocation->unit;
    if (invocation->state != INVOCATION_STARTING || invocation->instruction ||
        pid_file_defers_ready(invocation))
        return;
    timer_cancel(&invocation->ready_timer);
    invocation_set_state(invocation, INVOCATION_READY);
    watch_health(invocation);
    report_event(unit->supervisor,
                 (struct event){.kind = EVENT_READY,
                                .name = unit->node->name,
                                .cause = invocation->cause,
                                .is_minor = invocation->service->ready->kind == PROBE_NONE},
                 "ready after %s", duration_format(loop_now() - invocation->started_at).text);
    core_ready(core_now(unit->supervisor), unit->node, invocation->id);
    supervisor_dispatch(unit->supervisor);
}

/* A sender that has exited since, as a short command may have, can be judged only by its user. */
static bool is_own_sender(const struct invocation *invocation, struct peer sender)
{
    enum membership membership = membership_of(sender.pid, &invocation->tree);
    if (membership != MEMBERSHIP_UNKNOWN)
        return membership == MEMBERSHIP_INSIDE;
    return sender.uid == 0 || sender.uid == geteuid() || sender.uid == invocation->uid;
}

static void on_watchdog_triggered(struct invocation *invocation)
{
    if (invocation->state >= INVOCATION_FAILED || invocation->instruction)
        return;
    unit_set_last_exit(invocation, EXIT_FAILED, "sent WATCHDOG=trigger");
    fail(invocation, invocation->state == INVOCATION_READY ? EVENT_UNHEALTHY : EVENT_START_FAILED);
}

static void on_notified(void *context, const struct notification *message)
{
    struct invocation *invocation = context;
    if (!is_own_sender(invocation, message->sender))
        return;
    if (message->status) {
        free(invocation->status_text);
        invocation->status_text = *message->status ? xstrdup(message->status) : NULL;
    }
    if (message->is_ready && invocation->service->ready->kind == PROBE_NOTIFY)
        become_ready(invocation);
    if (message->is_alive)
        probe_postpone_watchdog(invocation->probe, invocation->service->health->watchdog);
    if (message->extension) {
        timer_postpone(&invocation->ready_timer, message->extension);
        timer_postpone(&invocation->kill_timer, message->extension);
        probe_postpone_watchdog(invocation->probe, message->extension);
    }
    if (message->has_failed)
        on_watchdog_triggered(invocation);
}

static bool listen_for_notification(struct invocation *invocation, struct text *problem)
{
    if (invocation->service->ready->kind != PROBE_NOTIFY &&
        invocation->service->health->kind != PROBE_WATCHDOG)
        return true;
    invocation->notify =
        notify_listen(reaper_identity(invocation->unit->supervisor->reaper)->salt, invocation->slot->name,
                      invocation->tree.is_adopted, on_notified, invocation);
    if (!invocation->notify)
        text_printf(problem, "cannot open a socket for its notification: %s", strerror(errno));
    return invocation->notify;
}

static const char *objection_to_probing(void *invocation)
{
    return port_conflict_delays_probe(invocation) ? "another program held the port before this start" : NULL;
}

static void begin_probing(struct invocation *invocation, millis age)
{
    static const struct probe_owner owner = {.on_verdict = become_ready,
                                             .run = run_probe,
                                             .on_shortage = on_shortage,
                                             .objection = objection_to_probing};
    invocation->probe = probe_readiness(invocation->service->ready, age, &owner, invocation);
}

bool readiness_prepare(struct invocation *invocation, struct launch *launch, struct text *problem)
{
    if (!port_conflict_check(invocation, problem))
        return false;
    begin_probing(invocation, 0);
    if (!listen_for_notification(invocation, problem))
        return false;
    if (invocation->notify)
        launch_set(launch, "NOTIFY_SOCKET", notify_address(invocation->notify));
    millis watchdog = invocation->service->health->watchdog;
    if (watchdog)
        launch_set(launch, "WATCHDOG_USEC", arena_printf(&launch->arena, "%lld000", (long long)watchdog));
    return true;
}

static void on_ready_timeout(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, ready_timer);
    const struct service *service = invocation->service;
    if (timer_fired_late() || probe_lacks_resources(invocation->probe)) {
        probe_hurry(invocation->probe);
        timer_set(timer, MAX(service->ready->timeout, LAST_CHANCE_MS), on_ready_timeout);
        return;
    }
    AUTO_TEXT struct text awaited = {0};
    if (!pid_file_describe(invocation, &awaited))
        probe_describe(service->ready, invocation->probe, &awaited);
    unit_set_last_exit(invocation, EXIT_FAILED,
                       "was not ready within its ready_timeout of %s, waiting for %s",
                       duration_format(service->ready_timeout).text, awaited.bytes);
    fail(invocation, EVENT_START_FAILED);
}

static void on_run_timeout(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, ready_timer);
    unit_set_last_exit(invocation, EXIT_FAILED, "took longer than its run_timeout of %s",
                       duration_format(invocation->service->run_timeout).text);
    fail(invocation, EVENT_START_FAILED);
}

/* A job may have both, and the shorter counts. */
static void set_timeout(struct invocation *invocation)
{
    const struct service *service = invocation->service;
    if (service->run_timeout != FOREVER && service->run_timeout <= service->ready_timeout)
        timer_set_at(&invocation->ready_timer, invocation->started_at + service->run_timeout, on_run_timeout);
    else
        timer_set_at(&invocation->ready_timer,
                     service->ready_timeout == FOREVER ? FOREVER
                                                       : invocation->state_since + service->ready_timeout,
                     on_ready_timeout);
}

void readiness_await(struct invocation *invocation)
{
    if (invocation->state != INVOCATION_STARTING)
        return;
    if (!invocation->tree.is_adopted)
        pid_file_await(invocation, become_ready);
    if (invocation->unit->node->def.is_periodic) {
        invocation_set_state(invocation, INVOCATION_READY);
        set_timeout(invocation);
        return;
    }
    bool has_probe = invocation->service->ready->kind != PROBE_NONE;
    if (has_probe || invocation->pid_file_wait) {
        set_timeout(invocation);
        wait_report_expect(invocation->unit->supervisor);
    }
    if (!has_probe)
        become_ready(invocation);
}

static void on_notify_grace_over(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, ready_timer);
    report_warning(invocation->unit->supervisor, invocation->unit->node->name,
                   "taken to be ready: it may have said so while nobody listened");
    become_ready(invocation);
}

static void await_adopted(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, ready_timer);
    readiness_await(invocation);
    if (invocation->service->ready->kind == PROBE_NOTIFY)
        timer_set(timer, NOTIFY_GRACE_MS, on_notify_grace_over);
}

void readiness_resume(struct invocation *invocation, millis age)
{
    AUTO_TEXT struct text problem = {0};
    if (!listen_for_notification(invocation, &problem))
        report_warning(invocation->unit->supervisor, invocation->unit->node->name, "%s", problem.bytes);
    const char *user = invocation->notify ? invocation->service->attributes->user : NULL;
    const struct account *account = user ? account_find(user, &invocation->arena) : NULL;
    invocation->uid = account ? account->uid : geteuid();
    if (invocation->state == INVOCATION_READY) {
        watch_health(invocation);
        if (service_is_periodic(invocation->service))
            set_timeout(invocation);
        return;
    }
    port_conflict_check(invocation, &problem);
    begin_probing(invocation, age + 1);
    pid_file_await(invocation, become_ready);
    invocation_route_output(invocation);
    timer_set(&invocation->ready_timer, 0, await_adopted);
}

void readiness_take_sockets(struct invocation *invocation, struct notify_sockets sockets)
{
    invocation->notify = notify_resume(sockets, on_notified, invocation);
}

void readiness_carry_on(struct invocation *invocation, millis deadline)
{
    bool is_starting = invocation->unit->node->actual.phase == PHASE_STARTING;
    invocation->state = is_starting ? INVOCATION_STARTING : INVOCATION_READY;
    if (deadline != FOREVER) {
        set_timeout(invocation);
        timer_postpone(&invocation->ready_timer, deadline - loop_now()); /* it may have been extended */
    }
    if (!is_starting) {
        watch_health(invocation);
        return;
    }
    begin_probing(invocation, loop_now() - invocation->started_at + 1);
    invocation_route_output(invocation);
    wait_report_expect(invocation->unit->supervisor);
    if (invocation->tree.is_adopted)
        timer_set(&invocation->ready_timer, 0, await_adopted);
}

void readiness_describe_failure(const struct invocation *invocation, struct text *out)
{
    if (probe_is_failing(invocation->probe))
        probe_describe(invocation->state == INVOCATION_READY ? invocation->service->health
                                                             : invocation->service->ready,
                       invocation->probe, out);
}

static bool changes_health(const struct invocation *invocation, const struct spec *new_spec)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO(diag_release) struct diag ignored = {0};
    const struct service *new = node_service(invocation->unit->node, new_spec, &arena, &ignored);
    return new && !spec_same_health(invocation->config->stack.spec, invocation->service, new_spec, new);
}

void readiness_reconfigure(struct invocation *invocation, struct config *config)
{
    AUTO_TEXT struct text problem = {0};
    if (!invocation->service)
        return;
    millis old_timeout = MIN(invocation->service->ready_timeout, invocation->service->run_timeout);
    bool has_new_health =
        invocation->state == INVOCATION_READY && changes_health(invocation, config->stack.spec);
    if (!invocation_define(invocation, config, &problem))
        return;

    const struct service *service = invocation->service;
    if (has_new_health)
        watch_health(invocation);
    else if (invocation->probe)
        probe_rebind(invocation->probe,
                     invocation->state == INVOCATION_READY ? service->health : service->ready);
    enum invocation_state timed = service_is_periodic(service) ? INVOCATION_READY : INVOCATION_STARTING;
    if (invocation->state == timed && MIN(service->ready_timeout, service->run_timeout) != old_timeout)
        set_timeout(invocation);
    invocation_route_output(invocation);
}
