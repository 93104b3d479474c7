#include "run/stages.h"

#include "base/exit_code.h"
#include "run/explain.h"
#include "run/report.h"
#include "run/unit.h"
#include "run/wait_report.h"

#include <signal.h>
#include <stdlib.h>

struct stages {
    struct supervisor *supervisor;
    struct timer boot_timer;
    struct text awaited;       /* what boot was waiting for when its time was up */
    struct text failed_update; /* during boot */
    struct text failure;
    int exit_code, first_signal;
    bool has_booted, has_told_caller, is_finished;
};

void stages_open(struct supervisor *supervisor)
{
    supervisor->stages = xcalloc(1, sizeof *supervisor->stages);
    supervisor->stages->supervisor = supervisor;
}

static void on_boot_timeout(struct timer *timer)
{
    struct stages *stages = CONTAINER_OF(timer, struct stages, boot_timer);
    struct supervisor *supervisor = stages->supervisor;
    struct node *root = core_root(supervisor->core);
    /* A boot that is only waiting out its quiet time is in time. */
    if (root->wait.progress == PROGRESS_IDLE && !supervisor->proposed)
        return;
    wait_report_list(supervisor, 0, &stages->awaited);
    explain_failure(node_root_cause(root), &stages->awaited);
    core_abandon_boot(core_now(supervisor));
    supervisor_dispatch(supervisor);
}

void stages_limit_boot(struct supervisor *supervisor)
{
    if (core_is_booting(supervisor->core))
        timer_set(&supervisor->stages->boot_timer, supervisor->options->boot_timeout, on_boot_timeout);
}

void stages_skip_boot(struct supervisor *supervisor)
{
    supervisor->stages->has_booted = true;
}

static void explain_boot_failure(const struct stages *stages, struct node *culprit, struct text *out)
{
    text_add_string(out, "boot failed: ");
    if (culprit)
        explain_failure(culprit, out);
    else
        text_printf(out, "it has taken longer than the --timeout of %s\n%s",
                    duration_format(stages->supervisor->options->boot_timeout).text,
                    text_string(&stages->awaited));
}

/* Among those that --exit-with names, in the order of the flags. */
static int first_bad_code(struct stages *stages)
{
    struct strings names = stages->supervisor->options->boot.exit_with;
    for (size_t i = 0; i < names.count; i++) {
        const struct node *node = core_find(stages->supervisor->core, names.items[i]);
        const struct unit *unit = node ? node->user : NULL;
        if (unit && unit->exit_code != EXIT_DONE) {
            explain_last_exit(node, &stages->failure);
            return unit->exit_code;
        }
    }
    return EXIT_DONE;
}

/* The first that --exit-with names and that nothing has asked to start; or NULL. */
static const struct node *unselected_exit_with(const struct supervisor *supervisor)
{
    struct strings names = supervisor->options->boot.exit_with;
    for (size_t i = 0; i < names.count; i++) {
        const struct node *node = core_find(supervisor->core, names.items[i]);
        if (node && !node->desired.selected)
            return node;
    }
    return NULL;
}

/* Words the failure, if it is one, and returns the exit code. */
static int judge_ending(struct stages *stages, enum ending ending, struct node *node)
{
    const struct run_options *options = stages->supervisor->options;
    struct node *root = core_root(stages->supervisor->core);
    struct text *failure = &stages->failure;
    switch (ending) {
    case ENDING_ASKED:
        /* A run that was cut short must not pass for a success. */
        if (options->boot.exit_with.count)
            return EXIT_KILLED_BY + (stages->first_signal ? stages->first_signal : SIGTERM);
        return options->detach && !stages->has_booted ? EXIT_FAILED : EXIT_DONE;
    case ENDING_COMPLETE: {
        const struct node *left_out = unselected_exit_with(stages->supervisor);
        if (left_out)
            text_printf(failure,
                        "%s, which --exit-with names, has not run; name it too: coppice up --exit-with %s %s",
                        left_out->name, left_out->name, left_out->name);
        return left_out ? EXIT_FAILED : EXIT_DONE;
    }
    case ENDING_JOB_FAILED:
        explain_failure(node, failure);
        return EXIT_FAILED;
    case ENDING_BOOT_FAILED:
        explain_boot_failure(stages, node, failure);
        return EXIT_FAILED;
    case ENDING_GAVE_UP:
        explain_escalation(last_to_fail(node ? node : root), failure);
        return EXIT_GAVE_UP;
    case ENDING_EXIT_WITH:
        return first_bad_code(stages);
    case ENDING_INTERRUPTED:
        text_printf(failure, "%s, which --exit-with names, could not run to its end: ", node->name);
        if (last_to_fail(root) == root)
            text_add_string(failure, "a request has stopped it");
        else
            explain_failure(root, failure);
        return EXIT_FAILED;
    }
    return EXIT_FAILED;
}

/* The event that ends a boot says when it began, for `timing`. A stack for a run boots nothing. */
static json_t *boot_details(const struct stages *stages)
{
    return stages->has_booted || stages->supervisor->options->is_for_run
               ? NULL
               : json_pack("{ss}", "began", stages->supervisor->began_at.text);
}

static void on_shutting_down(struct stages *stages, const struct action *action)
{
    stages->exit_code = judge_ending(stages, action->ending, action->node);
    timer_cancel(&stages->boot_timer);
    /* The console gets the failure at the very end, where it is seen. */
    if (action->ending == ENDING_BOOT_FAILED)
        report_event(stages->supervisor, (struct event){.kind = EVENT_BOOT_FAILED, .is_minor = true}, "%s",
                     stages->failure.bytes);
    report_event(stages->supervisor, (struct event){.kind = EVENT_SHUTDOWN, .details = boot_details(stages)},
                 "%s", action->ending == ENDING_COMPLETE ? "all is done" : "stopping the stack");
    notify_send(getenv("NOTIFY_SOCKET"), "STOPPING=1");
}

static void on_booted(struct stages *stages, struct node *failed)
{
    struct supervisor *supervisor = stages->supervisor;
    AUTO_TEXT struct text words = {0};
    if (supervisor->options->file_problem)
        text_printf(&words, "the file cannot be loaded, so the stack runs as it last did: %s%s",
                    supervisor->options->file_problem, failed ? "\n" : "");
    if (stages->failed_update.length)
        text_printf(&words, "the file could not be applied, and the stack runs as it did before: %s",
                    stages->failed_update.bytes);
    else if (failed)
        explain_boot_failure(stages, failed, &words);
    if (words.length) {
        report_event(supervisor, (struct event){.kind = EVENT_BOOT_FAILED, .details = boot_details(stages)},
                     "%s\nthe rest keeps going", words.bytes);
    } else {
        report_event(supervisor,
                     (struct event){.kind = EVENT_BOOTED,
                                    .details = boot_details(stages),
                                    .is_minor = supervisor->options->is_for_run},
                     "the stack is up, after %s", duration_format(loop_now() - supervisor->began).text);
    }
    const struct node *left_out = unselected_exit_with(supervisor);
    if (left_out)
        report_warning(
            supervisor, left_out->name,
            "has not started, and --exit-with waits for it; name it to 'up' too, or use 'coppice start %s'",
            left_out->name);
    stages->has_booted = true;
    stages->exit_code = words.length ? EXIT_FAILED : EXIT_DONE;
    timer_cancel(&stages->boot_timer);
    notify_send(getenv("NOTIFY_SOCKET"), "READY=1");
}

void stages_follow(struct supervisor *supervisor, const struct action *action)
{
    if (action->kind == ACTION_BOOTED)
        on_booted(supervisor->stages, action->node);
    else if (action->kind == ACTION_SHUTTING_DOWN)
        on_shutting_down(supervisor->stages, action);
    else if (action->kind == ACTION_FINISH)
        supervisor->stages->is_finished = true;
}

void stages_note_update_failure(struct supervisor *supervisor, const char *words)
{
    struct stages *stages = supervisor->stages;
    if (!stages->has_booted && !stages->failed_update.length)
        text_add_string(&stages->failed_update, words);
}

bool stages_note_signal(struct supervisor *supervisor, int signal)
{
    if (supervisor->stages->first_signal)
        return false;
    supervisor->stages->first_signal = signal;
    return true;
}

void stages_end_iteration(struct supervisor *supervisor)
{
    struct stages *stages = supervisor->stages;
    if (!stages->has_booted || stages->has_told_caller)
        return;
    stages->has_told_caller = true;
    if (supervisor->options->detach) {
        reporter_leave_console(supervisor);
        supervisor->options->detach(stages->exit_code);
    }
    supervisor->has_freed_much = true;
}

bool stages_was_told_to_stop(const struct supervisor *supervisor)
{
    return supervisor->stages->first_signal || arrlen(supervisor->down_calls);
}

bool stages_is_finished(const struct supervisor *supervisor)
{
    return supervisor->stages->is_finished;
}

int stages_exit_code(const struct supervisor *supervisor)
{
    return supervisor->stages->exit_code;
}

const char *stages_failure(const struct supervisor *supervisor)
{
    return text_string(&supervisor->stages->failure);
}

void stages_close(struct supervisor *supervisor)
{
    struct stages *stages = supervisor->stages;
    timer_cancel(&stages->boot_timer);
    text_release(&stages->awaited);
    text_release(&stages->failed_update);
    text_release(&stages->failure);
    free(stages);
}
