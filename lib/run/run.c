/* The life of the supervisor's process: opening its modules, answering signals, and closing them again. */
#include "run/run.h"

#include "base/colour.h"
#include "base/exit_code.h"
#include "control/address.h"
#include "loop/descriptors.h"
#include "loop/signals.h"
#include "proc/replace.h"
#include "run/adopt.h"
#include "run/adopt_parcel.h"
#include "run/auto_ports.h"
#include "run/carry.h"
#include "run/causes.h"
#include "run/dispatch.h"
#include "run/doubles.h"
#include "run/hooks.h"
#include "run/incidents.h"
#include "run/invocation.h"
#include "run/limits.h"
#include "run/main_loop.h"
#include "run/on_event.h"
#include "run/persistent.h"
#include "run/release.h"
#include "run/reload.h"
#include "run/repair.h"
#include "run/report.h"
#include "run/schedules.h"
#include "run/serve.h"
#include "run/sockets.h"
#include "run/stages.h"
#include "run/stop.h"
#include "run/store.h"
#include "run/wait_report.h"
#include "run/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

enum { SPARE_DESCRIPTORS = 256 };

struct run {
    struct supervisor supervisor;
    struct signals signals;
    struct fd_watch caller; /* of a stack that is for a run */
    struct text problem;    /* why it could not begin */
};

static void kill_everything(struct supervisor *supervisor)
{
    supervisor->is_killing = true;
    report_remark(supervisor, COLOUR_RED, "killing what is left");
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root)
        EACH_INVOCATION (invocation, node->user)
            stop_by_force(invocation);
    hooks_limit(supervisor, 0);
}

static void on_signal(struct signals *signals, int signal, pid_t sender)
{
    struct supervisor *supervisor = &CONTAINER_OF(signals, struct run, signals)->supervisor;
    if (signal == SIGCHLD) {
        reaper_reap(supervisor->reaper, sender);
        return;
    }
    bool is_first = stages_note_signal(supervisor, signal);
    causes_follow(supervisor, causes_begin(supervisor, NULL, 0));
    core_shut_down(core_now(supervisor));
    supervisor_dispatch(supervisor);
    if (signal == SIGINT && is_first)
        report_remark(supervisor, "", "interrupt again to kill what is left");
    else if (signal == SIGINT)
        kill_everything(supervisor);
}

static void on_caller_gone(struct fd_watch *caller, int events)
{
    (void)events;
    struct supervisor *supervisor = &CONTAINER_OF(caller, struct run, caller)->supervisor;
    fd_watch_close(caller);
    core_shut_down(core_now(supervisor));
    supervisor_dispatch(supervisor);
}

static void on_log_trouble(struct log_dir *dir, const char *path, int error)
{
    report_unwritable(CONTAINER_OF(dir, struct supervisor, logs), path, error);
}

static size_t count_processes(const struct config *config)
{
    size_t count = 0;
    for (size_t index = 0; config && index < config->stack.plan->count; index++)
        count += (size_t)plan_instances(&config->stack.plan->nodes[index]);
    return count;
}

/* Returns the descriptor of the signals. */
static int open_modules(struct supervisor *supervisor)
{
    int signal_fd = signals_hold();
    descriptors_expect(count_processes(supervisor->proposed) + SPARE_DESCRIPTORS);
    if (signal_fd < 0 || !uv_default_loop()) {
        fprintf(stderr, "coppice: cannot start: %s\n", strerror(errno));
        exit(EXIT_FAILED);
    }
    supervisor->dispatch = dispatch_actions;
    supervisor->on_event = on_event_note;
    supervisor->logs = (struct log_dir){
        .folder = arena_printf(&supervisor->arena, "%s/logs", supervisor->options->state_folder),
        .on_trouble = on_log_trouble};
    reporter_open(supervisor);
    stages_open(supervisor);
    return signal_fd;
}

static void open_signals(struct run *run, int signal_fd)
{
    run->signals.on_signal = on_signal;
    signals_open(&run->signals, signal_fd);
    if (run->supervisor.options->is_for_run)
        fd_watch_open(&run->caller, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), UV_READABLE, on_caller_gone);
}

static bool open_supervisor(struct run *run)
{
    struct supervisor *supervisor = &run->supervisor;
    supervisor->open_files = descriptors_prepare();
    int signal_fd = open_modules(supervisor);
    supervisor->began = loop_now();
    supervisor->began_at = stamp_now();
    bool is_open = store_open(supervisor, &run->problem) && adopt(supervisor, &run->problem);
    open_signals(run, signal_fd);
    return is_open;
}

static bool open_server(struct run *run)
{
    struct supervisor *supervisor = &run->supervisor;
    const char *folder = supervisor->options->state_folder;
    int error = server_open(&supervisor->server, folder, &serve_owner, supervisor);
    if (error)
        text_printf(&run->problem, "cannot listen on %s/" CONTROL_SOCKET ": %s", folder, strerror(-error));
    else
        repair_open(supervisor);
    return !error;
}

/* Returns how many services are left running. */
static int release_tree(struct supervisor *supervisor)
{
    int left_running = 0;
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        left_running += node_pid(node) != 0;
        for (struct invocation *invocation; (invocation = unit_next_invocation(node->user, NULL));)
            invocation_free(invocation);
        if (node->user)
            unit_free(node->user);
    }
    core_free(supervisor->core);
    supervisor->core = NULL;
    reaper_close(supervisor->reaper, !left_running);
    if (!left_running)
        store_erase(supervisor);
    return left_running;
}

static int close_supervisor(struct run *run)
{
    struct supervisor *supervisor = &run->supervisor;
    AUTO_TEXT struct text last_words = {0}, problem = run->problem;
    text_add_string(&last_words, stages_failure(supervisor));
    watcher_close(supervisor);
    hooks_close(supervisor);
    schedules_close(supervisor);
    incidents_close(supervisor);
    int left_running = supervisor->core ? release_tree(supervisor) : 0;
    if (left_running)
        text_printf(&last_words,
                    "\nwhat was adopted still runs (%d in all), unsupervised: 'coppice up --keep-going' "
                    "supervises it, and 'coppice down' stops it",
                    left_running);
    sockets_close(supervisor);
    reporter_flush(supervisor);
    EACH (call, supervisor->down_calls)
        call_succeed(call, NULL);
    if (supervisor->server)
        server_close(supervisor->server);
    supervisor->server = NULL;
    store_close(supervisor);
    repair_close(supervisor);

    report_remark(supervisor, COLOUR_RED, text_string(&last_words));
    reporter_close(supervisor);
    if (problem.length)
        fprintf(stderr, "coppice: %s\n", problem.bytes);
    int exit_code = problem.length ? EXIT_FAILED : stages_exit_code(supervisor);

    fd_watch_close(&run->signals.watch);
    fd_watch_close(&run->caller);
    stages_close(supervisor);
    wait_report_close(supervisor);
    on_event_close(supervisor);
    causes_close(supervisor);
    limits_close(supervisor);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    config_release(&supervisor->config);
    config_release(&supervisor->proposed);
    config_release(&supervisor->queued);
    arrfree(supervisor->down_calls);
    hmfree(supervisor->given_ports);
    arrfree(supervisor->environment);
    arena_release(&supervisor->arena);
    return exit_code;
}

static bool has_no_double(struct run *run)
{
    struct supervisor *supervisor = &run->supervisor;
    if (supervisor->core || store_is_accounted_for(supervisor) || doubles_check(supervisor, &run->problem))
        return true;
    store_mark_unaccounted(supervisor);
    return false;
}

static void begin_afresh(struct supervisor *supervisor)
{
    const char *containment = getenv("COPPICE_CONTAINMENT");
    supervisor->reaper = reaper_open(NULL, containment && strcmp(containment, "subreaper") == 0);
    supervisor->config = supervisor->proposed;
    supervisor->proposed = NULL;
    supervisor->core = core_new(supervisor->config->stack.plan);
    schedules_restore(supervisor);
    incidents_resume(supervisor);
}

/* Ports can be chosen only under the stack's lock, so the first loading has placeholders. */
static bool choose_ports(struct run *run, struct inputs *inputs)
{
    struct supervisor *supervisor = &run->supervisor;
    if (!supervisor->proposed->stack.spec->has_automatic_ports)
        return true;
    AUTO(diag_release) struct diag diag = {0};
    auto_ports_serve(supervisor, inputs);
    config_release(&supervisor->proposed);
    if (!(supervisor->proposed = config_load(inputs, &diag)))
        diag_render(&diag, false, &run->problem);
    return supervisor->proposed;
}

int run_stack(const struct run_options *options, struct inputs *inputs, struct stack stack)
{
    struct run run = {.supervisor = {.options = options}};
    struct supervisor *supervisor = &run.supervisor;
    supervisor->files = inputs_copy_files(inputs, &supervisor->arena);
    release_follow_links(supervisor, inputs);
    struct inputs *loaded = options->last_good ? options->last_good : inputs;
    supervisor->proposed = config_new(stack, loaded);
    supervisor->environment = launch_inherit(inputs_environment(inputs), &supervisor->arena);

    bool is_open = open_supervisor(&run) && has_no_double(&run) && choose_ports(&run, loaded);
    inputs_free(inputs);
    const struct plan *plan = is_open ? supervisor->proposed->stack.plan : NULL;
    if (is_open && sockets_bind_for_boot(supervisor, plan, &run.problem) && open_server(&run)) {
        if (supervisor->core)
            reload_warn_of_changes(supervisor, plan);
        else
            begin_afresh(supervisor);
        limits_apply(supervisor);
        core_boot(core_now(supervisor), plan, &options->boot);
        supervisor_dispatch(supervisor);
        /* The journal names the cgroup before it is made, so that no kill leaves one behind. */
        store_sync(supervisor);
        if (!reaper_make_cgroup(supervisor->reaper))
            store_note_all(supervisor);
        stages_limit_boot(supervisor);
        main_loop_run(supervisor);
    }
    return close_supervisor(&run);
}

int run_stop_orphans(const char *state_folder)
{
    if (!store_has_files_of_a_run(state_folder))
        return EXIT_NO_STACK;
    struct run run = {.supervisor.options = &(struct run_options){.state_folder = state_folder}};
    struct supervisor *supervisor = &run.supervisor;
    bool is_open = open_supervisor(&run), has_stack = is_open && supervisor->core;
    if (is_open && !has_stack)
        store_erase(supervisor);
    if (has_stack && open_server(&run)) {
        core_shut_down(core_now(supervisor));
        supervisor_dispatch(supervisor);
        main_loop_run(supervisor);
    }
    int exit_code = close_supervisor(&run);
    return exit_code == EXIT_DONE && !has_stack ? EXIT_NO_STACK : exit_code;
}

int run_check_handover(int state_fd)
{
    AUTO_PARCEL struct parcel parcel = {0};
    AUTO_TEXT struct text problem = {0};
    struct run_options options = {0};
    struct supervisor supervisor = {.options = &options};
    bool can_take =
        parcel_read(&parcel, state_fd, &problem) && adopt_check_parcel(&supervisor, &parcel, &problem);
    carry_options(parcel.values, &supervisor, &options);
    AUTO_PERSISTENT struct persistent *persistent =
        can_take ? persistent_read(options.state_folder, &problem) : NULL;
    puts(persistent ? RUN_CHECK_PASSED : problem.bytes);
    arena_release(&supervisor.arena);
    return persistent ? EXIT_DONE : EXIT_FAILED;
}

static void announce_upgrade(struct supervisor *supervisor, const char *from, struct call *call)
{
    cause_id cause = call ? causes_begin(supervisor, &(struct actor){.peer = call_peer(call)}, 0) : 0;
    report_event(supervisor,
                 (struct event){.kind = EVENT_UPGRADED,
                                .cause = cause,
                                .details = json_pack("{ss ss}", "from", from, "to", COPPICE_VERSION)},
                 "upgraded from coppice %s to %s", from, COPPICE_VERSION);
    if (call)
        call_succeed(call, json_pack("{ss ss si}", "from", from, "to", COPPICE_VERSION, "pid", getpid()));
}

static bool resume_supervisor(struct run *run, struct parcel *parcel)
{
    struct supervisor *supervisor = &run->supervisor;
    for (ptrdiff_t index = 0; index < hmlen(parcel->descriptors); index++)
        replace_let_inherit(parcel->descriptors[index].key, false);
    supervisor->environment = launch_inherit((const char *const *)environ, &supervisor->arena);
    open_signals(run, open_modules(supervisor));
    stages_skip_boot(supervisor);
    reporter_carry(supervisor, parcel->values);
    store_carry(supervisor, parcel->values, -1);
    if (!store_resume(supervisor, &run->problem) || !adopt_parcel(supervisor, parcel, &run->problem))
        return false;
    repair_open(supervisor);
    struct call *call = server_take(&supervisor->server, parcel->values, supervisor->options->state_folder,
                                    &serve_owner, supervisor);
    /* Those that only a later version knows. */
    for (ptrdiff_t index = 0; index < hmlen(parcel->descriptors); index++)
        close(parcel->descriptors[index].key);
    announce_upgrade(supervisor, json_get_string(parcel->values.object, "version"), call);
    /* The earlier program may have had the signal for a child that it had yet to reap. */
    reaper_reap(supervisor->reaper, 0);
    return true;
}

int run_take_over(int state_fd)
{
    struct run_options options = {0};
    struct run run = {.supervisor.options = &options};
    struct parcel parcel = {0};
    if (!parcel_read(&parcel, state_fd, &run.problem)) {
        fprintf(stderr, "coppice: %s\n", run.problem.bytes);
        exit(EXIT_FAILED);
    }
    close(state_fd);
    carry_options(parcel.values, &run.supervisor, &options);
    bool is_open = resume_supervisor(&run, &parcel);
    parcel_release(&parcel);
    if (is_open)
        main_loop_run(&run.supervisor);
    return close_supervisor(&run);
}
