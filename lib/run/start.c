#include "run/start.h"

#include "loop/descriptors.h"
#include "loop/thread_pool.h"
#include "run/creates.h"
#include "run/exit.h"
#include "run/input.h"
#include "run/limits.h"
#include "run/readiness.h"
#include "run/repair.h"
#include "run/report.h"
#include "run/sockets.h"
#include "run/store.h"
#include "spec/script.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_RETRY_MS = 50, LONGEST_RETRY_MS = 1000, BOOT_PATIENCE_MS = 5000 };

/* From the first spawn_task_begin until every spawn_task_end the core must not be fed, because other threads
 * read the invocations. */
struct spawn_task {
    struct task task;
    struct invocation *invocation;
    enum creates_verdict creates;
    struct text problem; /* empty unless it has failed */
    int error;           /* the errno behind the problem, or 0 */
    struct launch launch;
    struct text journal_line;
    struct pid_record pid_record;
    int terminal;
};

static void warn_of_variable(const struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    AUTO_FREE char *warning =
        unit->has_warned_of_variable
            ? NULL
            : script_variable_warning(supervisor_spec(unit->supervisor), invocation->service);
    if (warning) {
        report_warning(unit->supervisor, unit->node->name, "it %s", warning);
        unit->has_warned_of_variable = true;
    }
}

static void warn_of_lost_arguments(const struct invocation *invocation, char **args)
{
    const char *script = invocation->service->command.script;
    if (arrlen(args) && script && !script_is_one_command(script) && !script_mentions_arguments(script))
        report_warning(invocation->unit->supervisor, invocation->unit->node->name,
                       "it does not get its arguments, because its command is more than one plain command; "
                       "put \"$@\" where they belong");
}

static bool prepare(struct spawn_task *task)
{
    struct invocation *invocation = task->invocation;
    const struct node *node = invocation->unit->node;
    const struct service *service = invocation->service;
    struct launch *launch = &task->launch;
    /* A child that was added by hand has its whole command in `args`. */
    char **args = node->def.entry ? node->def.args : NULL;
    if (!invocation_prepare(invocation, &service->command, args, launch, &task->problem) ||
        !sockets_pass(invocation, launch, &task->problem) ||
        !readiness_prepare(invocation, launch, &task->problem) ||
        !invocation_open_output(invocation, &task->problem) ||
        !input_prepare(invocation, launch, &task->terminal, &task->problem))
        return false;

    warn_of_variable(invocation);
    warn_of_lost_arguments(invocation, args);
    limits_prepare(invocation, launch);
    invocation->uid = launch->request.account ? launch->request.account->uid : geteuid();
    if (store_prepare_pid_record(invocation, &task->journal_line, &task->pid_record))
        launch->request.pid_record = &task->pid_record;
    return true;
}

static void run_task(struct task *base)
{
    struct spawn_task *task = CONTAINER_OF(base, struct spawn_task, task);
    if (!process_tree_spawn(&task->invocation->tree, &task->launch.request, &task->problem))
        task->error = errno;
}

static void spawn_task_begin(struct spawn_task *task, struct invocation *invocation)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    *task = (struct spawn_task){.task.run = run_task, .invocation = invocation, .terminal = -1};
    invocation_instruct(invocation, INSTRUCTION_NONE);
    if (!invocation_define(invocation, invocation->config, &task->problem))
        return;
    if ((task->creates = creates_begin(invocation)) == CREATES_SKIP)
        return;

    capture_forget_tail(&invocation->slot->capture);
    invocation->unit->was_cut_short = false;
    errno = 0;
    if (!prepare(task)) {
        task->error = errno;
        return;
    }
    exit_attach(invocation);
    process_tree_begin(&invocation->tree, supervisor->reaper);
    invocation->tree.recurs = !invocation->unit->node->def.is_job;
    if (task->creates != CREATES_FIRST_RUN)
        thread_pool_add(supervisor->threads, &task->task);
}

/* A first run must be on record before it begins, and one write serves the whole batch. */
static void begin_first_runs(struct supervisor *supervisor, struct spawn_task *tasks, int count)
{
    store_save_persistent(supervisor);
    for (struct spawn_task *task = tasks; task < tasks + count; task++)
        if (task->creates == CREATES_FIRST_RUN && !task->problem.length)
            thread_pool_add(supervisor->threads, &task->task);
}

static void spawn_task_end(struct spawn_task *task)
{
    struct invocation *invocation = task->invocation;
    store_count_pid_record(invocation->unit->supervisor, &task->pid_record);
    if (task->problem.length) {
        helper_cancel(&invocation->relay);
        if (task->creates == CREATES_FIRST_RUN)
            creates_withdraw(invocation);
    } else if (task->creates != CREATES_SKIP) {
        process_tree_register(&invocation->tree);
        invocation_set_state(invocation, INVOCATION_STARTING);
        invocation->started_at = loop_now();
    }
    close_descriptor(&task->terminal);
    text_release(&task->journal_line);
    launch_release(&task->launch);
}

static void on_retry(struct timer *timer)
{
    struct invocation *invocation = CONTAINER_OF(timer, struct invocation, ready_timer);
    if (!invocation->instruction)
        invocation_instruct(invocation, INSTRUCTION_START);
}

/* For a start that failed through coppice's own trouble: a crash would restart others. False once a boot has
 * waited long enough, since the stack may never fit. */
static bool postpone(struct invocation *invocation, const char *problem)
{
    struct unit *unit = invocation->unit;
    if (!invocation->state_since) {
        invocation_set_state(invocation, INVOCATION_NEW);
        report_warning(unit->supervisor, unit->node->name, "its start is put off: %s", problem);
    }
    millis waited = loop_now() - invocation->state_since;
    if (waited >= BOOT_PATIENCE_MS && core_is_booting(unit->supervisor->core))
        return false;
    readiness_cancel(invocation);
    notify_close(&invocation->notify);
    store_note(unit->supervisor, unit->node); /* a process may have recorded itself, and then failed */
    timer_set(&invocation->ready_timer,
              waited < LONGEST_RETRY_MS ? FIRST_RETRY_MS + waited : LONGEST_RETRY_MS, on_retry);
    return true;
}

static void conclude(struct spawn_task *task)
{
    struct invocation *invocation = task->invocation;
    struct unit *unit = invocation->unit;
    AUTO_TEXT struct text problem = task->problem;
    if (problem.length) {
        bool is_own_trouble =
            is_shortage(task->error) || (task->error == ENOENT && repair_for_start(invocation->slot));
        if (!is_own_trouble || !postpone(invocation, problem.bytes))
            exit_without_process(invocation, problem.bytes);
    } else if (task->creates == CREATES_SKIP) {
        unit_clear_last_exit(unit);
        report_event(unit->supervisor,
                     (struct event){.kind = EVENT_READY,
                                    .name = unit->node->name,
                                    .details = json_pack("{sb}", "skipped", true),
                                    .cause = invocation->cause},
                     "done without running, since %s exists", invocation->service->creates);
        exit_without_process(invocation, NULL);
    } else {
        report_event(unit->supervisor,
                     (struct event){.kind = EVENT_STARTED,
                                    .name = unit->node->name,
                                    .details = json_pack("{si}", "pid", invocation->tree.pid),
                                    .cause = invocation->cause,
                                    .is_minor = unit->node->def.is_periodic},
                     "started as pid %d", invocation->tree.pid);
        limits_follow_start(invocation);
        readiness_await(invocation);
    }
}

int starts_carry_out(struct supervisor *supervisor, int most)
{
    int count = 0;
    for (const struct invocation *each = supervisor->starts; each && count < most; each = each->next)
        count++;
    AUTO_FREE struct spawn_task *tasks = xcalloc((size_t)count, sizeof *tasks);
    for (int index = 0; index < count; index++)
        spawn_task_begin(&tasks[index], supervisor->starts);
    begin_first_runs(supervisor, tasks, count);
    thread_pool_finish(supervisor->threads);
    for (int index = 0; index < count; index++)
        spawn_task_end(&tasks[index]);
    for (int index = 0; index < count; index++)
        conclude(&tasks[index]);
    return count;
}
