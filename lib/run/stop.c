#include "run/stop.h"

#include "run/exit.h"
#include "run/readiness.h"
#include "run/report.h"
#include "run/wait_report.h"

enum {
    TEARDOWN_TIMEOUT_MS = 5000, /* for a job whose `shutdown` names no time */
    KILL_AGAIN_MS = 5000,
};

static void kill_again(struct timer *timer)
{
    stop_by_force(CONTAINER_OF(timer, struct invocation, kill_timer));
}

void stop_by_force(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    if (invocation->stop_command)
        helper_kill(invocation->stop_command);
    if (process_tree_kill(&invocation->tree))
        return;

    /* While the stack goes on, giving it up could lead to a second process. */
    bool is_left = core_is_stopping(unit->supervisor->core);
    report_warning(unit->supervisor, unit->node->name,
                   "pid %d belongs to a user whom coppice may not signal, and %s", invocation->tree.pid,
                   is_left ? "is left running" : "is waited for");
    if (is_left)
        process_tree_abandon(&invocation->tree);
    else
        timer_set(&invocation->kill_timer, KILL_AGAIN_MS, kill_again);
}

static void on_shutdown_timeout(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, kill_timer);
    report_warning(invocation->unit->supervisor, invocation->unit->node->name,
                   "%s within its shutdown time of %s, and is killed",
                   invocation->tree.is_alive ? "it has not stopped" : "its stop_command has not finished",
                   duration_format(invocation->service->stop->timeout).text);
    invocation->state = INVOCATION_KILLED;
    stop_by_force(invocation);
}

static void send_stop_signal(struct invocation *invocation)
{
    const struct service *service = invocation->service;
    process_tree_send_stop(&invocation->tree, service->command.script && !service->pid_file);
}

static void on_stop_command_done(void *context, int status)
{
    struct invocation *invocation = context;
    struct unit *unit = invocation->unit;
    invocation->stop_command = NULL;
    if (status != 0 && invocation->state != INVOCATION_KILLED && !unit->supervisor->is_killing) {
        report_warning(unit->supervisor, unit->node->name, "its stop_command %s", status_format(status).text);
        send_stop_signal(invocation);
    }
    exit_if_all_gone(invocation);
}

static void ask_to_stop(struct invocation *invocation, bool is_teardown)
{
    const struct command_line *command = &invocation->service->stop->command;
    process_tree_expect_stop(&invocation->tree, invocation->service->stop->signal);
    if ((command->script || command->argv.count) && (is_teardown || invocation->tree.has_main)) {
        AUTO_TEXT struct text problem = {0};
        invocation->stop_command =
            invocation_run(invocation, command, NULL, on_stop_command_done, invocation, &problem);
        if (!invocation->stop_command)
            report_warning(invocation->unit->supervisor, invocation->unit->node->name,
                           "its stop_command could not start: %s", problem.bytes);
    }
    if (!invocation->stop_command)
        send_stop_signal(invocation);
}

static void begin_stop(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    AUTO_TEXT struct text problem = {0};
    bool is_teardown = invocation->instruction == INSTRUCTION_TEAR_DOWN;
    if (invocation == node_invocation(unit->node) &&
        (is_teardown || invocation->state == INVOCATION_STARTING || invocation->state == INVOCATION_READY))
        unit_clear_last_exit(unit);
    invocation_instruct(invocation, INSTRUCTION_NONE);
    readiness_cancel(invocation);
    invocation_set_state(invocation, INVOCATION_STOPPING);
    invocation->tree.recurs &= unit->node->desired.wanted && !unit->node->desired.halted;

    if (is_teardown)
        invocation_define(invocation, invocation->config, &problem);
    millis timeout = invocation->service ? invocation->service->stop->timeout : BRUTAL_KILL;
    if (!invocation->service || unit->supervisor->is_killing || (timeout == BRUTAL_KILL && !is_teardown)) {
        stop_by_force(invocation);
    } else {
        ask_to_stop(invocation, is_teardown);
        timer_set(&invocation->kill_timer, timeout == BRUTAL_KILL ? TEARDOWN_TIMEOUT_MS : timeout,
                  on_shutdown_timeout);
    }
}

/* All the signals go first, because a process that wakes to one takes the processor from the supervisor. */
void stops_carry_out(struct supervisor *supervisor)
{
    AUTO_ARRAY struct invocation **begun = NULL;
    while (supervisor->stops) {
        arrput(begun, supervisor->stops);
        begin_stop(supervisor->stops);
    }
    wait_report_expect(supervisor);
    EACH (invocation, begun) {
        report_event(supervisor,
                     (struct event){.kind = EVENT_STOPPING,
                                    .name = invocation->unit->node->name,
                                    .cause = invocation->cause,
                                    .is_minor = true},
                     "stopping");
        exit_if_all_gone(invocation);
    }
}
