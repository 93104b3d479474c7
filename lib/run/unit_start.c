/* From the order to start until a service is ready, and the checks that follow. */
#include <time.h>
#include <unistd.h>

#include "probe/net_check.h"
#include "run/birth.h"
#include "run/report.h"

/* How long an adopted service gets to say that it is ready, which it may have done while nobody listened. */
enum { NOTIFY_GRACE_MS = 5000 };

static struct helper_process *run_probe(void *unit, const struct command_line *command,
                                        struct capture *output, helper_callback *on_done, void *context,
                                        struct text *problem)
{
    return unit_run(unit, command, output, on_done, context, problem);
}

/* It is stopped in its turn, after its dependents. */
static void fault(struct unit *unit, const char *kind)
{
    struct supervisor *supervisor = unit->supervisor;
    probe_free(&unit->probe);
    timer_cancel(&unit->timer);
    report_event(supervisor, (struct event){.kind = kind, .name = unit->node->name}, "%s", unit->last_exit);
    unit->has_faulted = true;
    core_faulted(core_now(supervisor), unit->node);
    actions_draw(supervisor);
}

static void on_unhealthy(void *context)
{
    struct unit *unit = context;
    AUTO_TEXT struct text check = {0};
    probe_describe(unit->service->health, unit->probe, &check);
    unit_set_last_exit(unit, "failed its health check, which waited for %s", check.bytes);
    fault(unit, "unhealthy");
}

static void watch_health(struct unit *unit)
{
    static const struct probe_owner owner = {.on_verdict = on_unhealthy, .run = run_probe};
    probe_free(&unit->probe);
    unit->probe = probe_health(unit->service->health, &owner, unit);
    unit_choose_listeners(unit);
}

void unit_become_ready(struct unit *unit)
{
    struct supervisor *supervisor = unit->supervisor;
    if (unit->node->phase != PHASE_STARTING || unit->has_faulted)
        return;
    timer_cancel(&unit->timer);
    watch_health(unit);
    bool was_awaited = unit->service->ready->kind != PROBE_NONE;
    report_event(supervisor,
                 (struct event){.kind = "ready", .name = unit->node->name, .is_minor = !was_awaited},
                 "ready after %s", duration_format(loop_now() - unit->started_at).text);
    core_ready(core_now(supervisor), unit->node);
    actions_draw(supervisor);
}

static void on_probe_ready(void *unit)
{
    unit_become_ready(unit);
}

static void begin_probing(struct unit *unit, millis age)
{
    static const struct probe_owner owner = {.on_verdict = on_probe_ready, .run = run_probe};
    unit->probe = probe_readiness(unit->service->ready, age, &owner, unit);
}

static void on_ready_timeout(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, timer);
    const struct service *service = unit->service;
    AUTO_TEXT struct text awaited = {0};
    probe_describe(service->ready, unit->probe, &awaited);
    unit_set_last_exit(unit, "was not ready within its ready_timeout of %s, waiting for %s",
                       duration_format(service->ready_timeout).text, awaited.bytes);
    if (unit->node->is_job && service->allow_failure) {
        report_warning(unit->supervisor, unit->node->name, "%s", unit->last_exit);
        process_tree_kill(&unit->tree);
    } else {
        fault(unit, "start_failed");
    }
}

static void await_readiness(struct unit *unit)
{
    if (unit->service->ready->kind == PROBE_NONE) {
        unit_become_ready(unit);
        return;
    }
    unit->waited_since = unit->started_at;
    timer_set(&unit->timer, unit->service->ready_timeout, on_ready_timeout);
    reminder_expect(unit->supervisor);
}

static void tell_started(struct unit *unit)
{
    unit->started_at = loop_now();
    report_event(unit->supervisor,
                 (struct event){.kind = "started",
                                .name = unit->node->name,
                                .details = json_pack("{si}", "pid", unit->tree.pid),
                                .is_minor = unit->service->every},
                 "started as pid %d", unit->tree.pid);
}

static void on_run_due(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, timer);
    if (unit->node->phase != PHASE_RUNNING)
        return;
    /* A run is recorded by itself, so what led to it must be on disk first. */
    journal_flush(&unit->supervisor->journal);
    struct birth birth;
    birth_begin(&birth, unit);
    thread_pool_finish(unit->supervisor->threads);
    birth_end(&birth);
    AUTO_TEXT struct text problem = birth.problem;
    if (!problem.length) {
        tell_started(unit);
        return;
    }
    unit_note(unit);
    unit->failed_runs++;
    unit_set_last_exit(unit, "%s", problem.bytes);
    report_event(unit->supervisor, (struct event){.kind = "run_failed", .name = unit->node->name}, "%s",
                 problem.bytes);
    unit_schedule_run(unit, unit->service->every);
}

void unit_schedule_run(struct unit *unit, millis delay)
{
    timer_set(&unit->timer, delay, on_run_due);
}

static void end_without_process(struct unit *unit, enum exit_reason reason)
{
    probe_free(&unit->probe);
    unit_order(unit, ORDER_NONE);
    unit_drain(unit);
    core_exited(core_now(unit->supervisor), unit->node, reason);
    actions_draw(unit->supervisor);
}

static void fail_to_start(struct unit *unit, const char *problem)
{
    bool is_allowed = unit->node->is_job && unit->service && unit->service->allow_failure;
    unit_set_last_exit(unit, "could not start: %s", problem);
    report_event(unit->supervisor, (struct event){.kind = "start_failed", .name = unit->node->name}, "%s",
                 unit->last_exit);
    end_without_process(unit, is_allowed ? REASON_NORMAL : REASON_CRASH);
}

struct start {
    struct unit *unit;
    enum { START_UNDEFINED, START_SCHEDULE, START_NEEDLESS, START_PROCESS } kind;
    struct birth birth;
};

static void begin_start(struct start *start, struct unit *unit)
{
    *start = (struct start){.unit = unit};
    unit_order(unit, ORDER_NONE);
    unit->is_stopping = unit->has_faulted = false;
    unit->started_at = loop_now();
    if (!unit_define(unit, &start->birth.problem))
        return;
    const struct service *service = unit->service;
    if (service->every) {
        start->kind = START_SCHEDULE;
    } else if (service->creates && access(service->creates, F_OK) == 0) {
        start->kind = START_NEEDLESS;
    } else {
        start->kind = START_PROCESS;
        if (net_check_finds_listener(service->ready))
            report_warning(unit->supervisor, unit->node->name,
                           "port %d already answers, so another program may be taken for this one",
                           service->ready->port);
        begin_probing(unit, 0);
        birth_begin(&start->birth, unit);
    }
}

static void conclude_start(struct start *start)
{
    struct unit *unit = start->unit;
    AUTO_TEXT struct text problem = start->birth.problem;
    if (start->kind == START_UNDEFINED || problem.length) {
        fail_to_start(unit, text_string(&problem));
    } else if (start->kind == START_SCHEDULE) {
        unit_become_ready(unit);
        unit_schedule_run(unit, unit->service->first_after);
    } else if (start->kind == START_NEEDLESS) {
        report_event(unit->supervisor, (struct event){.kind = "ready", .name = unit->node->name},
                     "done without running, since %s exists", unit->service->creates);
        end_without_process(unit, REASON_NORMAL);
    } else {
        tell_started(unit);
        await_readiness(unit);
    }
}

int units_start(struct supervisor *supervisor, int most)
{
    int count = 0;
    for (const struct unit *unit = supervisor->starts; unit && count < most; unit = unit->next)
        count++;
    AUTO_FREE struct start *starts = xcalloc((size_t)count, sizeof *starts);
    for (int index = 0; index < count; index++)
        begin_start(&starts[index], supervisor->starts);
    thread_pool_finish(supervisor->threads);
    for (int index = 0; index < count; index++) {
        if (starts[index].kind == START_PROCESS)
            birth_end(&starts[index].birth);
    }
    for (int index = 0; index < count; index++)
        conclude_start(&starts[index]);
    return count;
}

static void on_notify_grace_over(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, timer);
    report_warning(unit->supervisor, unit->node->name,
                   "taken to be ready: it may have said so while nobody listened");
    unit_become_ready(unit);
}

static void on_adopted_while_starting(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, timer);
    await_readiness(unit);
    if (unit->service->ready->kind == PROBE_NOTIFY)
        timer_set(timer, NOTIFY_GRACE_MS, on_notify_grace_over);
}

static millis age_of(millis born)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 - born;
}

/* It feeds nothing to the core, which is still being restored. */
void unit_adopt(struct unit *unit, pid_t pid, millis born)
{
    struct supervisor *supervisor = unit->supervisor;
    const char *name = unit->node->name;
    bool is_starting = unit->node->phase == PHASE_STARTING;
    process_tree_adopt(&unit->tree, supervisor->reaper, pid, born);
    unit->started_at = loop_now() - age_of(born);
    const struct account *account =
        is_starting && unit->service->user ? account_find(unit->service->user, &unit->arena) : NULL;
    unit->uid = account ? account->uid : geteuid();
    if (is_starting && unit->tree.has_main)
        begin_probing(unit, age_of(born) + 1);
    AUTO_TEXT struct text problem = {0};
    if (!unit_listen(unit, &problem))
        report_warning(supervisor, name, "%s", problem.bytes);
    log_writer_resume(&unit->capture.log);
    if (!unit->tree.has_main)
        return;

    report_event(supervisor,
                 (struct event){.kind = "adopted", .name = name, .details = json_pack("{si}", "pid", pid)},
                 "adopted as pid %d", pid);
    if (is_starting)
        timer_set(&unit->timer, 0, on_adopted_while_starting);
    else
        watch_health(unit);
}
