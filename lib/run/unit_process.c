/* A unit's processes, and the ways in which they are heard. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "run/report.h"
#include "run/unit.h"

const char *unit_pipe_path(const struct unit *unit, struct arena *arena)
{
    return arena_printf(arena, "%s/pipes/%s", unit->supervisor->options->state_folder, unit->node->name);
}

/* The same for a later supervisor. It is abstract, so that any user can reach it. */
struct label unit_notify_address(const struct unit *unit)
{
    uint64_t salt = reaper_identity(unit->supervisor->reaper)->salt;
    struct label address;
    snprintf(address.text, sizeof address.text, "@coppice/%016" PRIx64,
             hash_string(HASH_START ^ salt, unit->node->name));
    return address;
}

static void on_notified(struct notify_socket *socket, pid_t sender, uid_t user)
{
    struct unit *unit = CONTAINER_OF(socket, struct unit, notify);
    if (user == 0 || user == geteuid() || user == unit->uid ||
        (sender > 0 && getsid(sender) == unit->tree.pid))
        unit_become_ready(unit);
}

static void on_line(struct capture *capture, const char *text, size_t length)
{
    struct unit *unit = CONTAINER_OF(capture, struct unit, capture);
    if (unit->supervisor->options->shows_output)
        report_output(unit->supervisor, unit->node->name, text, length);
    if (!probe_listens(unit->probe))
        return;
    probe_hear(unit->probe, text, length);
    /* A service says only once that it is ready, and a later supervisor must know. */
    if (!probe_listens(unit->probe))
        journal_flush(&unit->supervisor->journal);
}

void unit_choose_listeners(struct unit *unit)
{
    struct supervisor *supervisor = unit->supervisor;
    struct capture *capture = &unit->capture;
    capture->on_line = supervisor->options->shows_output || probe_listens(unit->probe) ? on_line : NULL;
    capture->tells_first = probe_listens(unit->probe);
    if (!supervisor_spec(supervisor)->keeps_logs)
        log_writer_close(&capture->log);
    capture->log.file.dir = supervisor_spec(supervisor)->keeps_logs ? &supervisor->logs : NULL;
}

static bool open_pipe(struct capture *capture, const char *path, struct text *problem)
{
    int error = capture_open(capture, path);
    if (error)
        text_printf(problem, "cannot open the pipe %s: %s", path, strerror(-error));
    return !error;
}

static bool open_own_pipe(struct unit *unit, struct text *problem)
{
    AUTO(arena_release) struct arena arena = {0};
    unit_choose_listeners(unit);
    return open_pipe(&unit->capture, unit_pipe_path(unit, &arena), problem);
}

bool unit_listen(struct unit *unit, struct text *problem)
{
    if (!open_own_pipe(unit, problem))
        return false;
    unit->notify.on_ready = on_notified;
    int error = unit->service->ready->kind == PROBE_NOTIFY && !fd_watch_is_open(&unit->notify.watch)
                    ? notify_listen(&unit->notify, unit_notify_address(unit).text)
                    : 0;
    if (error)
        text_printf(problem, "cannot open a socket for its notification: %s", strerror(-error));
    return !error;
}

void unit_drain(struct unit *unit)
{
    capture_drain(&unit->capture);
    notify_receive(&unit->notify);
    fd_watch_close(&unit->notify.watch); /* so that nothing that this run has sent can speak for the next */
}

void unit_rest(struct unit *unit)
{
    process_tree_rest(&unit->tree);
    fd_watch_close(&unit->notify.watch);
    if (!fd_watch_is_open(&unit->capture.pipe))
        return;
    capture_close(&unit->capture);
    AUTO(arena_release) struct arena arena = {0};
    if (!unit->tree.is_alive)
        unlink(unit_pipe_path(unit, &arena));
}

bool unit_prepare(struct unit *unit, const struct command_line *command, char **args, struct launch *launch,
                  struct text *problem)
{
    const struct node *node = unit->node;
    if (!launch_prepare(launch, unit->supervisor, unit->service, command, args, problem))
        return false;
    launch_set(launch, "COPPICE_SERVICE", node->entry ? node->entry->name : node->name);
    launch_set(launch, "COPPICE_INSTANCE", node->name);
    return true;
}

void unit_hand_over_output(struct unit *unit, const struct spawn_request *request)
{
    const struct account *account = request->account;
    if (account && account->uid != 0 && geteuid() == 0 && chown(request->output, account->uid, (gid_t)-1) < 0)
        report_warning(unit->supervisor, unit->node->name, "it will not be able to open /dev/stdout: %s",
                       strerror(errno));
}

struct helper_process *unit_run(struct unit *unit, const struct command_line *command, struct capture *aside,
                                helper_callback *on_done, void *context, struct text *problem)
{
    AUTO_LAUNCH struct launch launch = {0};
    const char *pipe = launch.request.output =
        arena_printf(&launch.arena, "%s%s", unit_pipe_path(unit, &launch.arena), aside ? ":aside" : "");
    if (!unit_prepare(unit, command, NULL, &launch, problem) ||
        !(aside ? open_pipe(aside, pipe, problem) : open_own_pipe(unit, problem)))
        return NULL;
    unit_hand_over_output(unit, &launch.request);
    if (unit->tree.has_main)
        launch_set(&launch, "MAINPID", arena_printf(&launch.arena, "%d", unit->tree.pid));
    struct helper_process *helper =
        helper_start(unit->supervisor->reaper, &launch.request, on_done, context, problem);
    if (aside)
        unlink(pipe); /* both ends are open, and nobody is to adopt it */
    return helper;
}
