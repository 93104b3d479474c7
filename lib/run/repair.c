#include "run/repair.h"

#include "control/address.h"
#include "loop/file_watch.h"
#include "loop/paths.h"
#include "loop/unix_socket.h"
#include "proc/procfs.h"
#include "run/invocation.h"
#include "run/report.h"
#include "run/store.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SETTLE_MS = 200, /* so that `rm -r` can finish */
    RETRY_MS = 1000,
};

struct repair {
    struct supervisor *supervisor;
    struct fd_watch changes, guard;
    int watch;
    struct timer timer;
    bool has_failed, lacks_pipes;
};

/* A pipe cannot be given a name again, so a link to the supervisor's descriptor stands in. False if it was in
 * order. */
static bool relink_pipe(const struct slot *slot)
{
    AUTO_FREE char *path = slot_pipe_path(slot);
    if (!fd_watch_is_open(&slot->capture.pipe) || path_leads_to(path, slot->capture.pipe.fd))
        return false;
    AUTO_FREE char *folder = xasprintf("%s/pipes", slot->unit->supervisor->options->state_folder);
    AUTO_FREE char *target = path_of_descriptor(getpid(), slot->capture.pipe.fd);
    mkdir(folder, 0700);
    unlink(path);
    return symlink(target, path) == 0 && path_leads_to(path, slot->capture.pipe.fd);
}

static void repair_pipes(struct repair *repair)
{
    repair->lacks_pipes = false;
    struct node *root = core_root(repair->supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        const struct unit *unit = node->user;
        for (int number = 0; unit && number < SLOT_COUNT; number++) {
            const struct slot *slot = unit->slots[number];
            AUTO_TEXT struct text problem = {0};
            if (slot && slot->invocation && slot->invocation->tree.has_main)
                repair->lacks_pipes |= !invocation_open_output(slot->invocation, &problem);
            if (slot)
                relink_pipe(slot);
        }
    }
}

static void watch_folder(struct repair *repair)
{
    if (!fd_watch_is_open(&repair->changes))
        return;
    int watch = file_watch_add(repair->changes.fd, repair->supervisor->options->state_folder,
                               FILE_DELETED | FILE_MOVED_AWAY | WATCHED_FOLDER_GONE);
    if (repair->watch > 0 && repair->watch != watch)
        file_watch_remove(repair->changes.fd, repair->watch);
    repair->watch = watch;
}

static bool remake_folder(struct repair *repair, struct text *problem)
{
    struct supervisor *supervisor = repair->supervisor;
    if (!store_reopen(supervisor, problem))
        return false;
    watch_folder(repair);
    reporter_reopen(supervisor);
    while (supervisor->logs.open_files)
        log_file_close(supervisor->logs.open_files);
    repair_pipes(repair);
    /* The socket comes last, so that whoever finds it finds the rest. */
    store_sync(supervisor);
    int error = server_listen(supervisor->server, supervisor->options->state_folder);
    if (error)
        text_printf(problem, "cannot listen on its " CONTROL_SOCKET ": %s", strerror(-error));
    return !error;
}

static void on_timer(struct timer *timer);

/* False if it was in order. */
static bool repair_folder(struct repair *repair)
{
    struct supervisor *supervisor = repair->supervisor;
    const char *folder = supervisor->options->state_folder;
    if (!repair->has_failed && store_is_in_place(supervisor) && server_is_in_place(supervisor->server))
        return false;
    AUTO_TEXT struct text problem = {0};
    bool is_made = remake_folder(repair, &problem);
    if (is_made)
        report_warning(supervisor, NULL,
                       "the state folder %s, or a part of it, was removed, and is made again", folder);
    else if (!repair->has_failed)
        report_warning(supervisor, NULL, "the state folder was removed, and cannot be made again yet: %s",
                       problem.bytes);
    repair->has_failed = !is_made;
    if (!is_made)
        timer_set(&repair->timer, RETRY_MS, on_timer);
    return true;
}

static void on_timer(struct timer *timer)
{
    struct repair *repair = CONTAINER_OF(timer, struct repair, timer);
    if (fd_watch_is_open(&repair->guard))
        fd_watch_await(&repair->guard, UV_READABLE);
    if (!repair_folder(repair))
        repair_pipes(repair);
    if (repair->lacks_pipes)
        timer_set(timer, RETRY_MS, on_timer);
}

static void on_change(void *context, const struct file_change *change)
{
    struct repair *repair = context;
    if (!strstr(change->name, ".new")) /* the supervisor's own, renamed into place */
        timer_set(&repair->timer, SETTLE_MS, on_timer);
}

static void on_changes(struct fd_watch *changes, int events)
{
    (void)events;
    file_watch_read(changes->fd, on_change, CONTAINER_OF(changes, struct repair, changes));
}

static void on_guard(struct fd_watch *guard, int events)
{
    (void)events;
    struct repair *repair = CONTAINER_OF(guard, struct repair, guard);
    repair_folder(repair);
    int caller = unix_socket_accept(guard->fd);
    if (caller < 0) { /* out of descriptors: it stays in the queue, which must not keep the loop awake */
        fd_watch_await(guard, 0);
        timer_set(&repair->timer, RETRY_MS, on_timer);
    }
    close_descriptor(&caller);
}

static struct repair *repair_of(struct supervisor *supervisor)
{
    if (!supervisor->repair) {
        supervisor->repair = xcalloc(1, sizeof *supervisor->repair);
        supervisor->repair->supervisor = supervisor;
    }
    return supervisor->repair;
}

/* Without either, the folder is still repaired when a start fails. */
void repair_open(struct supervisor *supervisor)
{
    struct repair *repair = repair_of(supervisor);
    fd_watch_open(&repair->guard, store_hand_over_guard(supervisor), UV_READABLE, on_guard);
    fd_watch_open(&repair->changes, file_watch_open(), UV_READABLE, on_changes);
    watch_folder(repair);
    if (repair->lacks_pipes)
        timer_set(&repair->timer, SETTLE_MS, on_timer);
}

int repair_guard(const struct supervisor *supervisor)
{
    return fd_watch_is_open(&supervisor->repair->guard) ? supervisor->repair->guard.fd : -1;
}

void repair_close(struct supervisor *supervisor)
{
    struct repair *repair = supervisor->repair;
    if (!repair)
        return;
    fd_watch_close(&repair->guard);
    fd_watch_close(&repair->changes);
    timer_cancel(&repair->timer);
    free(repair);
    supervisor->repair = NULL;
}

bool repair_for_start(struct slot *slot)
{
    struct supervisor *supervisor = slot->unit->supervisor;
    AUTO_FREE char *pipes = xasprintf("%s/pipes", supervisor->options->state_folder);
    return repair_folder(supervisor->repair) || mkdir(pipes, 0700) == 0 || relink_pipe(slot);
}

/* Whether the process's standard output is a pipe that once had this slot's name, and no longer has it. */
static bool writes_to_lost_pipe(const struct slot *slot, pid_t pid, const char *output)
{
    AUTO_FREE char *path = slot_pipe_path(slot), *former = procfs_descriptor_name(pid, STDOUT_FILENO);
    AUTO_FREE char *ending = xasprintf("/pipes/%s", slot->name);
    struct stat ours, theirs;
    if (!former || strlen(former) < strlen(ending) ||
        strcmp(strchr(former, '\0') - strlen(ending), ending) != 0 || stat(output, &theirs) < 0 ||
        !S_ISFIFO(theirs.st_mode))
        return false;
    return stat(path, &ours) < 0 || ours.st_ino != theirs.st_ino || ours.st_dev != theirs.st_dev;
}

void repair_adopt_output(struct invocation *invocation, pid_t pid)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    AUTO_FREE char *output = path_of_descriptor(pid, STDOUT_FILENO);
    if (pid && writes_to_lost_pipe(invocation->slot, pid, output) &&
        capture_open(&invocation->slot->capture, output) == 0)
        relink_pipe(invocation->slot);
    AUTO_TEXT struct text problem = {0};
    if (!invocation_open_output(invocation, &problem)) {
        report_warning(supervisor, invocation->unit->node->name, "%s", problem.bytes);
        repair_of(supervisor)->lacks_pipes = true;
    }
}
