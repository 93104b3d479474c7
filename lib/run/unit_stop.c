/* How a service ends: because it is told to, or by itself. */
#include <signal.h>
#include <sys/wait.h>

#include "run/report.h"
#include "run/unit.h"
#include "spec/script.h"

/* A relay ends by itself once it has copied everything, unless a stranger holds the terminal. */
enum { RELAY_TIMEOUT_MS = 250 };
/* For the teardown of a job whose `shutdown` names no time. */
enum { TEARDOWN_MS = 5000 };
enum { KILL_AGAIN_MS = 5000 };

static enum exit_reason reason_for(const struct service *service, int status)
{
    if (status == STATUS_UNKNOWN)
        return REASON_CRASH;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == service->stop_signal ? REASON_SHUTDOWN : REASON_CRASH;
    for (size_t index = 0; index < service->success_codes.count; index++) {
        if (service->success_codes.items[index] == WEXITSTATUS(status))
            return REASON_NORMAL;
    }
    return REASON_CRASH;
}

static void tell_exit(struct unit *unit, const char *kind, enum exit_reason reason)
{
    int status = unit->tree.status;
    json_t *details = json_pack("{ss}", "reason", exit_reason_names[reason]);
    if (status != STATUS_UNKNOWN && WIFSIGNALED(status))
        json_object_set_new(details, "signal", json_string(signal_format(WTERMSIG(status)).text));
    else if (status != STATUS_UNKNOWN)
        json_object_set_new(details, "code", json_integer(WEXITSTATUS(status)));
    report_event(unit->supervisor,
                 (struct event){.kind = kind,
                                .name = unit->node->name,
                                .details = details,
                                .is_minor = unit->service->every && reason == REASON_NORMAL},
                 "%s", unit->last_exit);
}

static void tell_core(struct unit *unit, enum exit_reason reason)
{
    probe_free(&unit->probe);
    timer_cancel(&unit->timer);
    unit_order(unit, ORDER_NONE);
    unit->is_stopping = false;
    unit->waited_since = 0;
    core_exited(core_now(unit->supervisor), unit->node, reason);
    actions_draw(unit->supervisor);
}

static void end_run(struct unit *unit, enum exit_reason reason)
{
    unit_set_last_exit(unit, "%s", status_format(unit->tree.status).text);
    unit->failed_runs = reason == REASON_NORMAL ? 0 : unit->failed_runs + 1;
    tell_exit(unit, reason == REASON_NORMAL ? "exited" : "run_failed", reason);
    unit_note(unit);
    unit_schedule_run(unit, unit->service->every);
}

static void end_by_itself(struct unit *unit)
{
    const struct node *node = unit->node;
    enum exit_reason reason = reason_for(unit->service, unit->tree.status);
    if (unit->service->every) {
        end_run(unit, reason);
        return;
    }
    bool is_early = node->phase == PHASE_STARTING && !node->is_job;
    bool is_allowed = node->is_job && unit->service->allow_failure && reason != REASON_NORMAL;
    unit_set_last_exit(unit, "%s%s", status_format(unit->tree.status).text,
                       is_early     ? " before it was ready"
                       : is_allowed ? ", which allow_failure permits"
                                    : "");
    tell_exit(unit, "exited", reason);
    if (node->phase == PHASE_STARTING && !is_allowed &&
        (reason != REASON_NORMAL || (is_early && node->restart == RESTART_PERMANENT)))
        report_event(unit->supervisor,
                     (struct event){.kind = "start_failed", .name = node->name, .is_minor = true}, "%s",
                     unit->last_exit);
    tell_core(unit, is_allowed ? REASON_NORMAL : reason);
}

/* Called whenever one of the things that it waits for is over. */
static void end_if_all_gone(struct unit *unit)
{
    if (unit->tree.is_alive || unit->relay || unit->stopper)
        return;
    timer_cancel(&unit->relay_limit);
    unit_drain(unit);
    if (!unit->is_stopping && !unit->has_faulted) {
        end_by_itself(unit);
        return;
    }
    if (unit->is_stopping)
        report_event(unit->supervisor, (struct event){.kind = "stopped", .name = unit->node->name},
                     "stopped");
    if (!unit->has_faulted && unit->tree.pid) {
        free(unit->last_exit);
        unit->last_exit = NULL;
    }
    tell_core(unit, REASON_SHUTDOWN);
}

void unit_on_relay_end(void *context, int status)
{
    (void)status;
    struct unit *unit = context;
    unit->relay = NULL;
    end_if_all_gone(unit);
}

static void on_relay_limit(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, relay_limit);
    helper_cancel(&unit->relay);
    end_if_all_gone(unit);
}

void unit_on_family_end(struct process_tree *tree)
{
    struct unit *unit = CONTAINER_OF(tree, struct unit, tree);
    if (unit->relay)
        timer_set(&unit->relay_limit, RELAY_TIMEOUT_MS, on_relay_limit);
    end_if_all_gone(unit);
}

static void kill_again(struct timer *timer)
{
    unit_kill(CONTAINER_OF(timer, struct unit, timer));
}

void unit_kill(struct unit *unit)
{
    if (unit->stopper)
        helper_kill(unit->stopper);
    if (process_tree_kill(&unit->tree))
        return;
    /* While the stack goes on, giving it up could lead to a second process. */
    bool is_left = core_is_stopping(unit->supervisor->core);
    report_warning(unit->supervisor, unit->node->name,
                   "pid %d belongs to a user whom coppice may not signal, and %s", unit->tree.pid,
                   is_left ? "is left running" : "is waited for");
    if (is_left)
        process_tree_abandon(&unit->tree);
    else
        timer_set(&unit->timer, KILL_AGAIN_MS, kill_again);
}

static void on_shutdown_over(struct timer *timer)
{
    struct unit *unit = CONTAINER_OF(timer, struct unit, timer);
    report_warning(unit->supervisor, unit->node->name, "%s within its shutdown time of %s, and is killed",
                   unit->tree.is_alive ? "it has not stopped" : "its stop_command has not finished",
                   duration_format(unit->service->shutdown).text);
    unit->is_overdue = true;
    unit_kill(unit);
}

bool unit_has_shell(const struct unit *unit)
{
    const char *script = unit->service->command.script;
    return script && !script_is_one_program(script);
}

static void send_stop_signal(struct unit *unit)
{
    const struct service *service = unit->service;
    bool is_script = service->command.script;
    if (unit_has_shell(unit))
        unit->tree.patient_signal = service->stop_signal;
    process_tree_signal(&unit->tree, service->stop_signal, is_script);
    process_tree_signal(&unit->tree, SIGCONT, is_script); /* a suspended process would not get to see it */
}

static void on_stop_command_done(void *context, int status)
{
    struct unit *unit = context;
    unit->stopper = NULL;
    if (status != 0 && !unit->is_overdue && !unit->supervisor->is_killing) {
        report_warning(unit->supervisor, unit->node->name, "its stop_command %s", status_format(status).text);
        send_stop_signal(unit);
    }
    end_if_all_gone(unit);
}

static void ask_to_stop(struct unit *unit, bool is_teardown)
{
    const struct command_line *command = &unit->service->stop_command;
    if ((command->script || command->argv.count) && (is_teardown || unit->tree.has_main)) {
        AUTO_TEXT struct text problem = {0};
        unit->stopper = unit_run(unit, command, NULL, on_stop_command_done, unit, &problem);
        if (!unit->stopper)
            report_warning(unit->supervisor, unit->node->name, "its stop_command could not start: %s",
                           problem.bytes);
    }
    if (!unit->stopper)
        send_stop_signal(unit);
}

static void begin_stop(struct unit *unit)
{
    AUTO_TEXT struct text problem = {0};
    unit_order(unit, ORDER_NONE);
    probe_free(&unit->probe);
    timer_cancel(&unit->timer);
    unit->is_stopping = true;
    unit->is_overdue = false;
    unit->tree.recurs &= unit->node->wanted;
    unit->waited_since = loop_now();

    bool is_teardown = unit->node->owes_teardown && !unit->tree.is_alive;
    if (!unit_define(unit, &problem) || unit->supervisor->is_killing ||
        (unit->service->shutdown == BRUTAL_KILL && !is_teardown)) {
        unit_kill(unit);
    } else {
        ask_to_stop(unit, is_teardown);
        timer_set(&unit->timer,
                  unit->service->shutdown == BRUTAL_KILL ? TEARDOWN_MS : unit->service->shutdown,
                  on_shutdown_over);
    }
}

/* All the signals go first: a process that wakes to one takes the processor from the supervisor. */
void units_stop(struct supervisor *supervisor)
{
    AUTO_ARRAY struct unit **begun = NULL;
    while (supervisor->stops) {
        arrput(begun, supervisor->stops);
        begin_stop(supervisor->stops);
    }
    reminder_expect(supervisor);
    EACH (unit, begun) {
        report_event(supervisor,
                     (struct event){.kind = "stopping", .name = unit->node->name, .is_minor = true},
                     "stopping");
        end_if_all_gone(unit);
    }
}
