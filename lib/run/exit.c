#include "run/exit.h"

#include "base/exit_code.h"
#include "run/causes.h"
#include "run/creates.h"
#include "run/failure.h"
#include "run/readiness.h"
#include "run/report.h"
#include "run/schedules.h"

#include <sys/wait.h>

/* A relay ends by itself once it has copied everything, unless another process holds the terminal. */
enum { RELAY_TIMEOUT_MS = 250 };

static enum exit_reason reason_for(const struct service *service, int status)
{
    if (status == STATUS_UNKNOWN)
        return REASON_CRASH;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == service->stop->signal ? REASON_SHUTDOWN : REASON_CRASH;
    for (size_t index = 0; index < service->success_codes.count; index++)
        if (service->success_codes.items[index] == WEXITSTATUS(status))
            return REASON_NORMAL;
    return REASON_CRASH;
}

static int code_for(int status)
{
    if (status == STATUS_UNKNOWN)
        return EXIT_FAILED;
    return WIFSIGNALED(status) ? EXIT_KILLED_BY + WTERMSIG(status) : WEXITSTATUS(status);
}

static json_t *exit_details(int status, enum exit_reason reason)
{
    json_t *details = json_pack("{ss}", "reason", exit_reason_names[reason]);
    if (status != STATUS_UNKNOWN && WIFSIGNALED(status))
        json_object_set_new(details, "signal", json_string(signal_format(WTERMSIG(status)).text));
    else if (status != STATUS_UNKNOWN)
        json_object_set_new(details, "code", json_integer(WEXITSTATUS(status)));
    return details;
}

static void finish(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    invocation_free(invocation);
    if (unit_next_invocation(unit, NULL)) /* the next start will use that one's slot */
        unit_release_idle(unit);
    supervisor_dispatch(unit->supervisor);
}

/* For a service that was meant to go on, and has exited 0 without doing so. */
static const char *hint_for(const struct invocation *invocation, enum verdict verdict)
{
    const struct node *node = invocation->unit->node;
    /* If the stack is stopping, this is the exit that `--exit-with` waits for. */
    bool should_go_on =
        verdict == VERDICT_FAILED_START ||
        (node->def.restart == RESTART_PERMANENT && !core_is_stopping(invocation->unit->supervisor->core));
    if (invocation->tree.status != 0 || !should_go_on || node->def.is_job || node->def.is_periodic)
        return "";
    if (invocation->service->pid_file)
        return invocation->tree.daemonizes ? "; it left no process for its pid_file to name" : "";
    if (invocation_runtime(invocation) >= MIN_USEFUL_UPTIME_MS)
        return "";
    if (invocation->service->stdin_open)
        return "; if it daemonizes, keep it in the foreground or set pid_file";
    return "; if it daemonizes, keep it in the foreground or set pid_file; if it stops at the end of its "
           "input, set stdin_open";
}

static void end_unasked(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    const struct node *node = unit->node;
    int status = invocation->tree.status;
    enum exit_reason reason = reason_for(invocation->service, status);
    const struct limits *limits = invocation->tree.ran_out_of_memory ? invocation->service->limits : NULL;
    if (limits)
        reason = REASON_CRASH;
    if (node->def.is_job && reason == REASON_NORMAL)
        creates_succeeded(invocation);
    if (node->def.is_job && status == STATUS_UNKNOWN && !limits) {
        report_warning(
            unit->supervisor, node->name,
            "it has ended with an unknown exit code, since the supervisor that started it was killed; "
            "it counts as done, and is not run again");
        reason = REASON_NORMAL;
    }
    if (reason == REASON_NORMAL)
        schedules_note_success(unit->supervisor, node);
    enum verdict verdict = failure_tell_exit(invocation, reason);

    bool is_early = invocation->state == INVOCATION_STARTING && !node->def.is_job;
    const char *remark = is_early                             ? " before it was ready"
                         : verdict == VERDICT_ALLOWED_FAILURE ? ", which allow_failure permits"
                                                              : "";
    json_t *details = exit_details(status, reason);
    if (limits) {
        json_object_set_new(details, "limit", json_string("memory"));
        unit_set_last_exit(invocation, code_for(status), "was killed at its memory limit of %s%s",
                           size_format((uint64_t)limits->memory).text, remark);
    } else {
        unit_set_last_exit(invocation, code_for(status), "%s%s%s", status_format(status).text, remark,
                           hint_for(invocation, verdict));
    }
    failure_report_exit(invocation, reason, verdict, EVENT_EXITED, details);
    if (verdict == VERDICT_FAILED_START)
        report_event(unit->supervisor,
                     (struct event){.kind = EVENT_START_FAILED, .name = node->name, .is_minor = true}, "%s",
                     unit->last_exit);
}

static void report_stopped(const struct invocation *invocation)
{
    const struct unit *unit = invocation->unit;
    struct event event = {.kind = EVENT_STOPPED,
                          .name = unit->node->name,
                          .cause = invocation->cause,
                          .details =
                              json_pack("{sI}", "runtime_ms", (json_int_t)invocation_runtime(invocation))};
    if (invocation->id != unit->node->actual.previous.invocation) {
        report_event(unit->supervisor, event, "stopped");
        return;
    }
    json_object_set_new(event.details, "other_pid", json_integer(invocation->tree.pid));
    report_event(unit->supervisor, event, "its other process, pid %d, has stopped", invocation->tree.pid);
}

static void end_as_asked(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    if (invocation->state != INVOCATION_FAILED)
        report_stopped(invocation);
    /* A periodic run may finish its work in the time that it has to stop, unless it has failed already. */
    bool is_run = unit->node->def.is_periodic && invocation->state != INVOCATION_FAILED &&
                  !unit->node->actual.is_aborted;
    bool has_succeeded = is_run && invocation->tree.pid &&
                         reason_for(invocation->service, invocation->tree.status) == REASON_NORMAL;
    unit->was_cut_short = is_run && !has_succeeded;
    if (has_succeeded)
        schedules_note_success(unit->supervisor, unit->node);
    causes_follow(unit->supervisor, invocation->cause);
    enum verdict verdict = core_exited(core_now(unit->supervisor), unit->node, invocation->id,
                                       has_succeeded ? REASON_NORMAL : REASON_SHUTDOWN);
    if (unit->was_cut_short && verdict == VERDICT_FAILED_RUN)
        report_event(unit->supervisor,
                     (struct event){.kind = EVENT_RUN_FAILED,
                                    .name = unit->node->name,
                                    .details = json_pack("{sI sb}", "runtime_ms",
                                                         (json_int_t)invocation_runtime(invocation),
                                                         "cut_short", true)},
                     "was stopped in the middle of a run, which is not repeated without catch_up");
}

void exit_if_all_gone(struct invocation *invocation)
{
    if (invocation->tree.is_alive || invocation->relay || invocation->stop_command)
        return;
    /* Its last words may still say that it was ready. */
    capture_drain(&invocation->slot->capture);
    notify_receive(invocation->notify);

    if (invocation->state < INVOCATION_FAILED) {
        end_unasked(invocation);
    } else {
        end_as_asked(invocation);
    }
    finish(invocation);
}

void exit_without_process(struct invocation *invocation, const char *problem)
{
    struct unit *unit = invocation->unit;
    enum verdict verdict = failure_tell_exit(invocation, problem ? REASON_CRASH : REASON_NORMAL);
    if (problem) {
        unit_set_last_exit(invocation, EXIT_FAILED, "could not start: %s", problem);
        failure_report_exit(invocation, REASON_CRASH, verdict, EVENT_START_FAILED, NULL);
    }
    invocation_free(invocation);
    /* The next try gets a new pipe, in case somebody has removed this one. */
    unit_release_idle(unit);
    supervisor_dispatch(unit->supervisor);
}

void exit_on_relay_end(void *context, int status)
{
    (void)status;
    struct invocation *invocation = context;
    invocation->relay = NULL;
    exit_if_all_gone(invocation);
}

static void on_relay_timeout(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, relay_timer);
    helper_cancel(&invocation->relay);
    exit_if_all_gone(invocation);
}

static void on_tree_end(struct process_tree *tree)
{
    struct invocation *invocation = CONTAINER_OF(tree, struct invocation, tree);
    if (invocation->relay)
        timer_set(&invocation->relay_timer, RELAY_TIMEOUT_MS, on_relay_timeout);
    exit_if_all_gone(invocation);
}

void exit_attach(struct invocation *invocation)
{
    invocation->tree.on_end = on_tree_end;
}
