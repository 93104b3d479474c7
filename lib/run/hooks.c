#include "run/hooks.h"

#include "log/capture.h"
#include "proc/helper_process.h"
#include "proc/replace.h"
#include "run/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_AT_ONCE = 32, LINES_QUOTED = 5 };

struct hook {
    struct supervisor *supervisor;
    const char *key;
    char *subject;
    void (*on_done)(void *context);
    void *context;
    struct helper_process *helper;
    struct capture capture;
    char *pipe;
    struct timer timer;
    millis timeout;
    bool has_timed_out;
    struct hook *prev, *next;
};

struct hooks {
    struct hook *running;
    unsigned long started_count;
    struct timer kill_timer;
    bool have_ended;
};

void hooks_warn(struct supervisor *supervisor, const char *format, ...)
{
    AUTO_TEXT struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&words, format, arguments);
    va_end(arguments);
    report_event(supervisor, (struct event){.kind = EVENT_WARNING, .is_of_hook = true}, "%s", words.bytes);
}

static void free_hook(struct hook *hook)
{
    timer_cancel(&hook->timer);
    capture_close(&hook->capture);
    capture_forget_tail(&hook->capture);
    unlink(hook->pipe);
    free(hook->pipe);
    free(hook->subject);
    free(hook);
}

static void on_done(void *context, int status)
{
    struct hook *hook = context;
    struct hooks *hooks = hook->supervisor->hooks;
    AUTO_TEXT struct text output = {0};
    capture_drain(&hook->capture);
    capture_quote(&hook->capture, LINES_QUOTED, "\n    ", &output);
    if (hook->has_timed_out)
        hooks_warn(hook->supervisor, "%s was killed after %s%s", hook->subject,
                   duration_format(hook->timeout).text, text_string(&output));
    else if (status != 0)
        hooks_warn(hook->supervisor, "%s %s%s", hook->subject, status_format(status).text,
                   text_string(&output));
    DL_DELETE(hooks->running, hook);
    if (hook->on_done)
        hook->on_done(hook->context);
    free_hook(hook);
}

static void on_timeout(struct timer *timer)
{
    struct hook *hook = CONTAINER_OF(timer, struct hook, timer);
    hook->has_timed_out = true;
    helper_kill(hook->helper);
}

static void on_line(struct capture *capture, const char *text, size_t length)
{
    struct hook *hook = CONTAINER_OF(capture, struct hook, capture);
    report_output(hook->supervisor, hook->key, text, length);
}

static void prepare(struct launch *launch, struct supervisor *supervisor, const struct hook_request *request,
                    struct text *problem)
{
    const struct spec *spec = supervisor_spec(supervisor);
    launch_prepare(launch, supervisor, spec, spec_plain_service(spec, (struct strings){0}, &launch->arena),
                   request->command, NULL, problem);
    launch_set(launch, "COPPICE_STACK", supervisor_name(supervisor));
    for (size_t i = 0; i < COUNT_OF(request->variables) && request->variables[i].name; i++)
        launch_set(launch, request->variables[i].name, request->variables[i].value);
}

/* By key, so that commands of one key that hang silence none of the other. */
static int count_running(const struct hooks *hooks, const char *key)
{
    int count = 0;
    for (const struct hook *hook = hooks->running; hook; hook = hook->next)
        count += strcmp(hook->key, key) == 0;
    return count;
}

static bool start(struct hook *hook, const struct hook_request *request, struct text *problem)
{
    struct supervisor *supervisor = hook->supervisor;
    AUTO_LAUNCH struct launch launch = {0};
    prepare(&launch, supervisor, request, problem);
    int error = capture_open(&hook->capture, hook->pipe);
    AUTO_CLOSE int input = request->input ? replace_make_file(request->input) : -1;
    launch.request.output = hook->pipe;
    launch.request.input_fd = input < 0 ? 0 : input;
    if (request->input && input < 0)
        text_printf(problem, "cannot make its input: %s", strerror(errno));
    else if (count_running(supervisor->hooks, hook->key) >= MAX_AT_ONCE)
        text_printf(problem, "%d are running already", MAX_AT_ONCE);
    else if (error)
        text_printf(problem, "cannot open the pipe %s: %s", hook->pipe, strerror(-error));
    else
        hook->helper = helper_start(supervisor->reaper, &launch.request, on_done, hook, problem);
    return hook->helper;
}

bool hooks_start(struct supervisor *supervisor, const struct hook_request *request)
{
    if (!supervisor->hooks)
        supervisor->hooks = xcalloc(1, sizeof *supervisor->hooks);
    struct hooks *hooks = supervisor->hooks;
    struct hook *hook = xcalloc(1, sizeof *hook);
    *hook = (struct hook){.supervisor = supervisor,
                          .key = request->key,
                          .subject = xstrdup(request->subject),
                          .on_done = request->on_done,
                          .context = request->context,
                          .timeout = request->timeout,
                          .capture.on_line = supervisor->options->shows_output ? on_line : NULL,
                          .pipe = xasprintf("%s/pipes/%s:%lu", supervisor->options->state_folder,
                                            request->key, ++hooks->started_count)};
    AUTO_TEXT struct text problem = {0};
    if (!start(hook, request, &problem)) {
        hooks_warn(supervisor, "%s could not start: %s", request->subject, problem.bytes);
        free_hook(hook);
        return false;
    }
    timer_set(&hook->timer, hook->timeout, on_timeout);
    DL_APPEND(hooks->running, hook);
    return true;
}

static void kill_all(struct timer *timer)
{
    struct hooks *hooks = CONTAINER_OF(timer, struct hooks, kill_timer);
    hooks->have_ended = true;
    for (struct hook *hook = hooks->running; hook; hook = hook->next)
        helper_kill(hook->helper);
}

void hooks_limit(struct supervisor *supervisor, millis timeout)
{
    struct hooks *hooks = supervisor->hooks;
    if (hooks && hooks->running &&
        (!timer_is_set(&hooks->kill_timer) || timeout < timer_due_in(&hooks->kill_timer)))
        timer_set(&hooks->kill_timer, timeout, kill_all);
}

bool hooks_have_ended(const struct supervisor *supervisor)
{
    return supervisor->hooks && supervisor->hooks->have_ended;
}

bool hooks_are_running(const struct supervisor *supervisor)
{
    return supervisor->hooks && supervisor->hooks->running;
}

void hooks_close(struct supervisor *supervisor)
{
    struct hooks *hooks = supervisor->hooks;
    if (!hooks)
        return;
    struct hook *hook, *next;
    DL_FOREACH_SAFE (hooks->running, hook, next) {
        helper_release(&hook->helper);
        free_hook(hook);
    }
    timer_cancel(&hooks->kill_timer);
    free(hooks);
    supervisor->hooks = NULL;
}
