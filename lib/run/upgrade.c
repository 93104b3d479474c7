#include "run/upgrade.h"

#include "proc/replace.h"
#include "run/carry.h"
#include "run/parcel.h"
#include "run/repair.h"
#include "run/report.h"
#include "run/store.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_MS = 30000, LINES_QUOTED = 5, CONSOLE_WAIT_MS = 50, CONSOLE_PAUSE_MS = 200 };

struct upgrade {
    struct supervisor *supervisor;
    struct call *call;
    char *program;
    struct stat checked_file;
    struct config *checked_config;
    struct helper_process *check; /* until it has ended */
    struct capture output;        /* of the check */
    struct text obstacle;         /* what it waits for */
    struct timer deadline, console_pause;
};

PRINTF(2) static void give_up(struct upgrade *upgrade, const char *format, ...)
{
    AUTO_TEXT struct text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&reason, format, arguments);
    va_end(arguments);
    call_fail(upgrade->call, "refused", "nothing has changed: %s", reason.bytes);

    upgrade->supervisor->upgrade = NULL;
    helper_cancel(&upgrade->check);
    capture_close(&upgrade->output);
    capture_forget_tail(&upgrade->output);
    timer_cancel(&upgrade->deadline);
    timer_cancel(&upgrade->console_pause);
    config_release(&upgrade->checked_config);
    text_release(&upgrade->obstacle);
    free(upgrade->program);
    free(upgrade);
}

static refusal refusal_of(const struct supervisor *supervisor)
{
    return core_is_stopping(supervisor->core)   ? "the stack is stopping"
           : core_is_booting(supervisor->core)  ? "the stack is booting; try again when it is up"
           : core_is_updating(supervisor->core) ? "an update is under way; try again when it has ended"
                                                : NULL;
}

/* Returns the file's descriptor, or -1 and errno. It changes nothing. */
static int pack(struct upgrade *upgrade, struct parcel *parcel, bool is_for_check)
{
    struct supervisor *supervisor = upgrade->supervisor;
    struct run_options options = *supervisor->options;
    parcel_begin(parcel);
    carry_options(parcel->values, supervisor, &options);
    if (!is_for_check) {
        reporter_carry(supervisor, parcel->values);
        store_carry(supervisor, parcel->values, repair_guard(supervisor));
        carry_tree(parcel->values, supervisor);
        server_give(supervisor->server, parcel->values, upgrade->call);
    }
    errno = -store_copy(supervisor, &parcel->record, &parcel->journal);
    return errno ? -1 : parcel_write(parcel);
}

static void on_checked(void *context, int status)
{
    struct upgrade *upgrade = context;
    AUTO_TEXT struct text words = {0};
    upgrade->check = NULL;
    capture_drain(&upgrade->output);
    capture_quote(&upgrade->output, LINES_QUOTED, "\n    ", &words);
    capture_close(&upgrade->output);
    if (status == 0 && strstr(text_string(&words), RUN_CHECK_PASSED))
        return;
    if (strstr(text_string(&words), "unknown command '" RUN_CHECK_COMMAND))
        give_up(upgrade, "%s cannot take over a running stack: that needs coppice 0.2.0 or later",
                upgrade->program);
    else
        give_up(upgrade, "%s cannot take over: its check %s%s%s", upgrade->program,
                status_format(status).text, status ? "" : " without an answer", text_string(&words));
}

static bool begin_check(struct upgrade *upgrade, struct text *problem)
{
    struct supervisor *supervisor = upgrade->supervisor;
    AUTO_PARCEL struct parcel parcel = {0};
    AUTO_CLOSE int state = pack(upgrade, &parcel, true);
    AUTO_FREE char *pipe = xasprintf("%s/pipes/upgrade:check", supervisor->options->state_folder);
    int error = state < 0 ? -errno : capture_open(&upgrade->output, pipe);
    if (error) {
        text_printf(problem, "cannot prepare the check: %s", strerror(-error));
        return false;
    }
    stat(upgrade->program, &upgrade->checked_file);
    struct spawn_request request = {.argv = (const char *[]){upgrade->program, RUN_CHECK_COMMAND, NULL},
                                    .env = (const char *const *)environ,
                                    .dir = ".",
                                    .input_fd = state,
                                    .output = pipe};
    upgrade->check = helper_start(supervisor->reaper, &request, on_checked, upgrade, problem);
    unlink(pipe);
    return upgrade->check;
}

static void on_deadline(struct timer *timer)
{
    struct upgrade *upgrade = CONTAINER_OF(timer, struct upgrade, deadline);
    if (upgrade->check)
        give_up(upgrade, "%s has not finished its check in time", upgrade->program);
    else
        give_up(upgrade, "the time is up, and %s", text_string(&upgrade->obstacle));
}

void upgrade_serve(const struct control_request *request)
{
    struct supervisor *supervisor = request->supervisor;
    const char *program = request_string(request, "program");
    const json_t *timeout = json_object_get(request->body, "timeout_ms");
    if (!program)
        return;
    refusal refused = supervisor->upgrade ? "another upgrade is under way" : refusal_of(supervisor);
    if (*program != '/' || (timeout && json_integer_value(timeout) <= 0)) {
        call_fail(request->call, "bad_request",
                  "\"program\" must be an absolute path, and \"timeout_ms\" a whole number above 0");
        return;
    }
    if (refused) {
        call_fail(request->call, "refused", "nothing has changed: %s", refused);
        return;
    }
    struct upgrade *upgrade = supervisor->upgrade = xcalloc(1, sizeof *upgrade);
    *upgrade = (struct upgrade){.supervisor = supervisor,
                                .call = request->call,
                                .program = xstrdup(program),
                                .checked_config = config_retain(supervisor->config)};
    timer_set(&upgrade->deadline, timeout ? json_integer_value(timeout) : DEFAULT_TIMEOUT_MS, on_deadline);
    AUTO_TEXT struct text problem = {0};
    if (!begin_check(upgrade, &problem))
        give_up(upgrade, "%s", problem.bytes);
}

static bool must_wait(struct upgrade *upgrade)
{
    struct supervisor *supervisor = upgrade->supervisor;
    if (timer_is_set(&upgrade->console_pause))
        return true;
    text_release(&upgrade->obstacle);
    if (carry_must_wait(supervisor, &upgrade->obstacle))
        return true;
    const char *operation = server_open_operation(supervisor->server, upgrade->call);
    if (operation) {
        text_printf(&upgrade->obstacle, "a '%s' is under way", operation);
    } else if (!reporter_drain(supervisor, CONSOLE_WAIT_MS)) {
        text_add_string(&upgrade->obstacle, "what 'up' prints has not been read");
        timer_set(&upgrade->console_pause, CONSOLE_PAUSE_MS, timer_cancel);
    }
    return upgrade->obstacle.length;
}

static bool is_as_checked(const struct upgrade *upgrade)
{
    struct stat now;
    const struct stat *then = &upgrade->checked_file;
    return stat(upgrade->program, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
           memcmp(&now.st_ctim, &then->st_ctim, sizeof now.st_ctim) == 0;
}

static void execute(struct upgrade *upgrade)
{
    struct node *root = core_root(upgrade->supervisor->core);
    EACH_IN_SUBTREE (node, root)
        if (node->user)
            unit_release_idle(node->user);
    AUTO_PARCEL struct parcel parcel = {0};
    AUTO_CLOSE int state = pack(upgrade, &parcel, false);
    int error = state < 0 ? -errno : 0;
    AUTO_ARRAY int *fds = NULL;
    for (ptrdiff_t index = 0; index < hmlen(parcel.descriptors); index++)
        arrput(fds, parcel.descriptors[index].key);
    if (!is_as_checked(upgrade))
        give_up(upgrade, "%s has changed since its check; try again", upgrade->program);
    else
        give_up(upgrade, "cannot execute %s: %s", upgrade->program,
                strerror(-(error ? error : replace_program(upgrade->program, state, fds))));
}

void upgrade_end_iteration(struct supervisor *supervisor)
{
    struct upgrade *upgrade = supervisor->upgrade;
    if (!upgrade)
        return;
    reporter_flush(supervisor);
    if (refusal_of(supervisor))
        give_up(upgrade, "%s", refusal_of(supervisor));
    else if (supervisor->config != upgrade->checked_config)
        give_up(upgrade, "the stack has been reloaded meanwhile; try again");
    else if (call_is_abandoned(upgrade->call))
        give_up(upgrade, "its client has gone");
    else if (!upgrade->check && !must_wait(upgrade))
        execute(upgrade);
}
