/* The life of the supervisor's process: claiming the state folder, answering signals, and leaving. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/colour.h"
#include "base/exit_code.h"
#include "control/address.h"
#include "control/client.h"
#include "loop/descriptors.h"
#include "run/launch.h"
#include "run/report.h"
#include "run/unit.h"

enum { LOCK_TIMEOUT_MS = 3000, SPARE_DESCRIPTORS = 256 };

static void kill_everything(struct supervisor *supervisor)
{
    supervisor->is_killing = true;
    report_remark(supervisor, COLOUR_RED, "killing what is left");
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        if (node->user)
            unit_kill(node->user);
    }
    hooks_limit(supervisor, 0);
}

static void on_signal(struct signals *signals, int signal, pid_t sender)
{
    struct supervisor *supervisor = CONTAINER_OF(signals, struct supervisor, signals);
    if (signal == SIGCHLD) {
        reaper_reap(supervisor->reaper, sender);
        return;
    }
    bool is_repeated = signal == SIGINT && supervisor->first_signal;
    if (!supervisor->first_signal)
        supervisor->first_signal = signal;
    core_shut_down(core_now(supervisor));
    actions_draw(supervisor);
    if (is_repeated)
        kill_everything(supervisor);
    else if (signal == SIGINT)
        report_remark(supervisor, "", "interrupt again to kill what is left");
}

static void on_boot_limit(struct timer *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, boot_limit);
    reminder_list(supervisor, 0, &supervisor->awaited);
    struct node *root = core_root(supervisor->core);
    /* Where nothing holds it up, a boot that is only waiting out its quiet time is in time. */
    if (root->progress == PROGRESS_SETTLED && !supervisor->incoming.stack.plan)
        return;
    story_of_failure(node_root_cause(root), &supervisor->awaited);
    core_abandon_boot(core_now(supervisor));
    actions_draw(supervisor);
}

/* The lock is held a moment longer than its socket answers, and by a dead supervisor's last child until that
 * has been recorded. */
static bool take_lock(struct supervisor *supervisor, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    supervisor->lock_fd = openat(supervisor->journal.folder_fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    millis deadline = loop_now() + LOCK_TIMEOUT_MS;
    while (supervisor->lock_fd < 0 || flock(supervisor->lock_fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK) {
            text_printf(problem, "cannot lock %s/lock: %s", folder, strerror(errno));
            return false;
        }
        AUTO_CLIENT struct client client = CLIENT_CLOSED;
        if (client_open(&client, folder) == 0 || loop_now() > deadline) {
            text_add_string(problem, "this stack is already running");
            if (client.supervisor)
                text_printf(problem, ", under pid %d", client.supervisor);
            text_add_string(problem, "; see 'coppice status', 'coppice reload' and 'coppice down'");
            return false;
        }
        uv_sleep(2);
    }
    return true;
}

static bool claim_folder(struct supervisor *supervisor, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    AUTO_FREE char *untrusted = address_prepare(folder);
    if (untrusted) {
        text_add_string(problem, untrusted);
        return false;
    }
    supervisor->journal.folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!take_lock(supervisor, problem))
        return false;
    mkdirat(supervisor->journal.folder_fd, "logs", 0700);
    mkdirat(supervisor->journal.folder_fd, "pipes", 0700);
    return true;
}

static void on_log_trouble(struct log_dir *dir, const char *path, int error)
{
    report_unwritable(CONTAINER_OF(dir, struct supervisor, logs), path, error);
}

static size_t count_processes(const struct plan *plan)
{
    size_t count = 0;
    for (size_t index = 0; plan && index < plan->count; index++)
        count += (size_t)plan_instances(&plan->nodes[index]);
    return count;
}

static bool open_supervisor(struct supervisor *supervisor, struct text *problem)
{
    supervisor->open_files = descriptors_prepare();
    int signal_fd = signals_hold();
    descriptors_expect(count_processes(supervisor->incoming.stack.plan) + SPARE_DESCRIPTORS);
    if (signal_fd < 0 || !uv_default_loop()) {
        fprintf(stderr, "coppice: cannot start: %s\n", strerror(errno));
        exit(EXIT_FAILED);
    }
    supervisor->began = loop_now();
    supervisor->lock_fd = supervisor->journal.fd = supervisor->journal.folder_fd = -1;
    supervisor->logs = (struct log_dir){
        .folder = arena_printf(&supervisor->arena, "%s/logs", supervisor->options->state_folder),
        .on_trouble = on_log_trouble};
    reporter_open(supervisor);
    bool is_open = claim_folder(supervisor, problem) && adopt(supervisor, problem);
    supervisor->needs_rewrite = true;
    supervisor->signals.on_signal = on_signal;
    signals_open(&supervisor->signals, signal_fd);
    return is_open;
}

static bool open_server(struct supervisor *supervisor, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    int error = server_open(&supervisor->server, folder, &serve_owner, supervisor);
    if (error)
        text_printf(problem, "cannot listen on %s/" CONTROL_SOCKET ": %s", folder, strerror(-error));
    return !error;
}

static void release_tree(struct supervisor *supervisor)
{
    int left_running = 0;
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        left_running += unit_pid(node) != 0;
        if (node->user)
            unit_free(node->user);
    }
    if (left_running)
        text_printf(&supervisor->verdict, "\nthe %d adopted services still run; 'coppice down' stops them",
                    left_running);
    core_free(supervisor->core);
    reaper_close(supervisor->reaper, !left_running);
    journal_close(&supervisor->journal, !left_running);
}

static int close_supervisor(struct supervisor *supervisor, const struct text *problem)
{
    watcher_close(supervisor);
    if (supervisor->core)
        release_tree(supervisor);
    reporter_flush(supervisor);
    EACH (call, supervisor->down_calls)
        call_succeed(call, NULL);
    if (supervisor->server)
        server_close(supervisor->server);
    supervisor->server = NULL;
    close_descriptor(&supervisor->lock_fd);
    close_descriptor(&supervisor->journal.folder_fd);
    report_remark(supervisor, COLOUR_RED, text_string(&supervisor->verdict));
    reporter_close(supervisor);
    if (problem->length)
        fprintf(stderr, "coppice: %s\n", problem->bytes);

    fd_watch_close(&supervisor->signals.watch);
    timer_cancel(&supervisor->boot_limit);
    timer_cancel(&supervisor->reminder);
    timer_cancel(&supervisor->hook_limit);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    edition_release(&supervisor->current);
    edition_release(&supervisor->incoming);
    arrfree(supervisor->down_calls);
    arrfree(supervisor->environment);
    text_release(&supervisor->verdict);
    text_release(&supervisor->awaited);
    arena_release(&supervisor->arena);
    return problem->length ? EXIT_FAILED : supervisor->exit_code;
}

static void begin_afresh(struct supervisor *supervisor)
{
    const char *wish = getenv("COPPICE_CONTAINMENT");
    supervisor->reaper = reaper_open(NULL, wish && strcmp(wish, "subreaper") == 0);
    supervisor->current = supervisor->incoming;
    supervisor->incoming = (struct edition){0};
    supervisor->core = core_new(supervisor->current.stack.plan);
}

int run_stack(const struct run_options *options, struct inputs *inputs, struct stack stack)
{
    struct supervisor supervisor = {.options = options, .incoming.stack = stack};
    supervisor.files = inputs_copy_files(inputs, &supervisor.arena);
    supervisor.environment = launch_inherit(inputs_environment(inputs), &supervisor.arena);
    inputs_save(inputs, &supervisor.incoming.record);
    inputs_free(inputs);

    AUTO_TEXT struct text problem = {0};
    if (open_supervisor(&supervisor, &problem) && open_server(&supervisor, &problem)) {
        if (supervisor.core)
            reload_tell_changes(&supervisor, stack.plan);
        else
            begin_afresh(&supervisor);
        core_boot(core_now(&supervisor), stack.plan, &options->boot);
        actions_draw(&supervisor);
        if (core_is_booting(supervisor.core))
            timer_set(&supervisor.boot_limit, options->boot_timeout, on_boot_limit);
        turns_run(&supervisor);
        if (options->detach && supervisor.was_interrupted_in_boot)
            supervisor.exit_code = EXIT_FAILED;
    }
    return close_supervisor(&supervisor, &problem);
}

int run_stop_orphans(const char *state_folder)
{
    struct supervisor supervisor = {.options = &(struct run_options){.state_folder = state_folder},
                                    .exit_code = EXIT_NO_STACK};
    AUTO_TEXT struct text problem = {0};
    if (open_supervisor(&supervisor, &problem) && supervisor.core && open_server(&supervisor, &problem)) {
        core_shut_down(core_now(&supervisor));
        actions_draw(&supervisor);
        turns_run(&supervisor);
        supervisor.exit_code = EXIT_DONE;
    }
    return close_supervisor(&supervisor, &problem);
}
