/* The `on_failure` command. */
#include <string.h>
#include <unistd.h>

#include "log/capture.h"
#include "run/launch.h"
#include "run/report.h"

enum { MAX_AT_ONCE = 32 };

struct hook {
    struct supervisor *supervisor;
    struct helper_process *helper;
    struct capture capture;
    char *pipe;
    struct hook *prev, *next;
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
    enum { LINES_QUOTED = 5 };
    struct hook *hook = context;
    AUTO_TEXT struct text output = {0};
    capture_drain(&hook->capture);
    capture_quote(&hook->capture, LINES_QUOTED, "\n    ", &output);
    if (status != 0)
        report_warning(hook->supervisor, NULL, "on_failure %s%s", status_format(status).text,
                       text_string(&output));
    DL_DELETE(hook->supervisor->hooks, hook);
    free_hook(hook);
}

static void on_line(struct capture *capture, const char *text, size_t length)
{
    report_output(CONTAINER_OF(capture, struct hook, capture)->supervisor, "on_failure", text, length);
}

static bool start(struct hook *hook, struct launch *launch, struct text *problem)
{
    struct supervisor *supervisor = hook->supervisor;
    int running = 0;
    for (const struct hook *other = supervisor->hooks; other; other = other->next)
        running++;
    int error = capture_open(&hook->capture, hook->pipe);
    launch->request.output = hook->pipe;
    if (running >= MAX_AT_ONCE)
        text_printf(problem, "%d are running already", running);
    else if (error)
        text_printf(problem, "cannot open the pipe %s: %s", hook->pipe, strerror(-error));
    else
        hook->helper = helper_start(supervisor->reaper, &launch->request, on_done, hook, problem);
    return hook->helper;
}

void hook_run(struct supervisor *supervisor, const char *event, const struct node *culprit,
              const struct node *above, const char *reason)
{
    const struct spec *spec = supervisor_spec(supervisor);
    if (!spec->on_failure.script && !spec->on_failure.argv.count)
        return;
    AUTO_LAUNCH struct launch launch = {0};
    AUTO_TEXT struct text problem = {0};
    launch_prepare(&launch, supervisor, &(struct service){.dir = spec->folder, .dotenv = true},
                   &spec->on_failure, NULL, &problem);
    launch_set(&launch, "COPPICE_EVENT", event);
    launch_set(&launch, "COPPICE_SERVICE", culprit->name);
    launch_set(&launch, "COPPICE_SUPERVISOR", above->name);
    launch_set(&launch, "COPPICE_REASON", reason);
    launch_set(&launch, "COPPICE_STACK", supervisor_name(supervisor));

    struct hook *hook = xcalloc(1, sizeof *hook);
    *hook = (struct hook){.supervisor = supervisor,
                          .capture.on_line = supervisor->options->shows_output ? on_line : NULL,
                          .pipe = xasprintf("%s/pipes/on_failure:%lu", supervisor->options->state_folder,
                                            ++supervisor->hooks_run)};
    if (start(hook, &launch, &problem)) {
        DL_APPEND(supervisor->hooks, hook);
    } else {
        report_warning(supervisor, NULL, "on_failure could not start: %s", problem.bytes);
        free_hook(hook);
    }
}

static void kill_hooks(struct timer *timer)
{
    for (struct hook *hook = CONTAINER_OF(timer, struct supervisor, hook_limit)->hooks; hook;
         hook = hook->next)
        helper_kill(hook->helper);
}

void hooks_limit(struct supervisor *supervisor, millis timeout)
{
    timer_set(&supervisor->hook_limit, timeout, kill_hooks);
}
