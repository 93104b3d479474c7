#include "run/hooks.h"

#include "log/capture.h"
#include "proc/helper_process.h"
#include "run/explain.h"
#include "run/launch.h"
#include "run/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_AT_ONCE = 32, LINES_QUOTED = 5 };

struct hook {
    struct supervisor *supervisor;
    struct helper_process *helper;
    struct capture capture;
    char *pipe;
    struct hook *prev, *next;
};

struct hooks {
    struct hook *running;
    int running_count;
    unsigned long started_count;
    struct timer kill_timer;
};

static void free_hook(struct hook *hook)
{
    capture_close(&hook->capture);
    capture_forget_tail(&hook->capture);
    unlink(hook->pipe);
    free(hook->pipe);
    free(hook);
}

static void on_done(void *context, int status)
{
    struct hook *hook = context;
    struct hooks *hooks = hook->supervisor->hooks;
    AUTO_TEXT struct text output = {0};
    capture_drain(&hook->capture);
    capture_quote(&hook->capture, LINES_QUOTED, "\n    ", &output);
    if (status != 0)
        report_warning(hook->supervisor, NULL, "on_failure %s%s", status_format(status).text,
                       text_string(&output));
    DL_DELETE(hooks->running, hook);
    hooks->running_count--;
    free_hook(hook);
}

static void on_line(struct capture *capture, const char *text, size_t length)
{
    report_output(CONTAINER_OF(capture, struct hook, capture)->supervisor, "on_failure", text, length);
}

static bool start(struct hook *hook, struct launch *launch, struct text *problem)
{
    struct supervisor *supervisor = hook->supervisor;
    int error = capture_open(&hook->capture, hook->pipe);
    launch->request.output = hook->pipe;
    if (supervisor->hooks->running_count >= MAX_AT_ONCE)
        text_printf(problem, "%d are running already", supervisor->hooks->running_count);
    else if (error)
        text_printf(problem, "cannot open the pipe %s: %s", hook->pipe, strerror(-error));
    else
        hook->helper = helper_start(supervisor->reaper, &launch->request, on_done, hook, problem);
    return hook->helper;
}

static void run(struct supervisor *supervisor, const char *event, struct node *child,
                const struct node *parent)
{
    const struct spec *spec = supervisor_spec(supervisor);
    if (!spec->on_failure.script && !spec->on_failure.argv.count)
        return;
    if (!supervisor->hooks)
        supervisor->hooks = xcalloc(1, sizeof *supervisor->hooks);
    struct hooks *hooks = supervisor->hooks;

    AUTO_LAUNCH struct launch launch = {0};
    AUTO_TEXT struct text problem = {0}, reason = {0};
    const struct node *culprit = last_to_fail(child);
    explain_last_exit(culprit, &reason);
    launch_prepare(&launch, supervisor, spec, &(struct service){.dir = spec->folder, .dotenv = true},
                   &spec->on_failure, NULL, &problem);
    launch_set(&launch, "COPPICE_EVENT", event);
    launch_set(&launch, "COPPICE_SERVICE", culprit->name);
    launch_set(&launch, "COPPICE_SUPERVISOR", parent->name);
    launch_set(&launch, "COPPICE_REASON", reason.bytes);
    launch_set(&launch, "COPPICE_STACK", supervisor_name(supervisor));

    struct hook *hook = xcalloc(1, sizeof *hook);
    *hook = (struct hook){.supervisor = supervisor,
                          .capture.on_line = supervisor->options->shows_output ? on_line : NULL,
                          .pipe = xasprintf("%s/pipes/on_failure:%lu", supervisor->options->state_folder,
                                            ++hooks->started_count)};
    if (start(hook, &launch, &problem)) {
        DL_APPEND(hooks->running, hook);
        hooks->running_count++;
    } else {
        report_warning(supervisor, NULL, "on_failure could not start: %s", problem.bytes);
        free_hook(hook);
    }
}

void hooks_follow(struct supervisor *supervisor, const struct action *action)
{
    if (action->kind == ACTION_DELAYED && action->is_first_delay)
        run(supervisor, "backoff", action->node, action->other);
    else if (action->kind == ACTION_TERMINATING && action->termination == TERMINATION_LIMIT)
        run(supervisor, "gave_up", action->other, action->node);
}

static void kill_all(struct timer *timer)
{
    for (struct hook *hook = CONTAINER_OF(timer, struct hooks, kill_timer)->running; hook; hook = hook->next)
        helper_kill(hook->helper);
}

void hooks_limit(struct supervisor *supervisor, millis timeout)
{
    struct hooks *hooks = supervisor->hooks;
    if (hooks && hooks->running &&
        (!timer_is_set(&hooks->kill_timer) || timeout < timer_due_in(&hooks->kill_timer)))
        timer_set(&hooks->kill_timer, timeout, kill_all);
}

bool hooks_are_running(const struct supervisor *supervisor)
{
    return supervisor->hooks && supervisor->hooks->running;
}

void hooks_close(struct supervisor *supervisor)
{
    if (supervisor->hooks)
        timer_cancel(&supervisor->hooks->kill_timer);
    free(supervisor->hooks);
}
