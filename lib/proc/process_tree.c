#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "loop/descriptors.h"
#include "proc/cgroup.h"
#include "proc/exit_watch.h"
#include "proc/procfs.h"
#include "proc/reaper.h"

enum { CHECKUP_MS = 200 };

struct cgroup_name process_tree_cgroup_name(const struct process_tree *tree)
{
    struct cgroup_name name;
    snprintf(name.text, sizeof name.text, "%s-%s", tree->role, tree->name);
    return name;
}

uint64_t process_tree_tag(const struct process_tree *tree)
{
    uint64_t hash =
        hash_string(HASH_START ^ tree->reaper->identity.salt, process_tree_cgroup_name(tree).text);
    return hash >> 2 | UINT64_C(1) << 62;
}

char *process_tree_cgroup(const struct process_tree *tree)
{
    const char *folder = tree->is_alive ? tree->reaper->identity.cgroup : NULL;
    return folder ? xasprintf("%s/%s", folder, process_tree_cgroup_name(tree).text) : NULL;
}

void process_tree_begin(struct process_tree *tree, struct reaper *reaper)
{
    *tree = (struct process_tree){.role = tree->role,
                                  .name = tree->name,
                                  .on_end = tree->on_end,
                                  .reaper = reaper,
                                  .serial = ++reaper->trees_begun,
                                  .status = STATUS_UNKNOWN};
}

static int open_cgroup(const struct reaper *reaper, const char *name, bool *is_reused, struct text *problem)
{
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int fd = openat(reaper->cgroup_fd, name, flags);
    *is_reused = fd >= 0;
    if (fd < 0 && errno == ENOENT && mkdirat(reaper->cgroup_fd, name, 0755) == 0)
        fd = openat(reaper->cgroup_fd, name, flags);
    if (fd < 0)
        text_printf(problem, "cannot make its cgroup in %s: %s", reaper->identity.cgroup, strerror(errno));
    return fd;
}

bool process_tree_spawn(struct process_tree *tree, const struct spawn_request *request, struct text *problem)
{
    const struct reaper *reaper = tree->reaper;
    struct cgroup_name name = process_tree_cgroup_name(tree);
    bool has_cgroup = reaper->cgroup_fd >= 0, is_reused = false;
    AUTO_CLOSE int cgroup_fd = has_cgroup ? open_cgroup(reaper, name.text, &is_reused, problem) : -1;
    tree->has_limits = cgroup_fd >= 0 && request->cgroup_limits;
    int error = tree->has_limits ? controllers_set_limits(cgroup_fd, request->cgroup_limits) : 0;
    if (error) {
        text_printf(problem, "cannot set its limits: %s", strerror(-error));
        close_descriptor(&cgroup_fd);
        errno = -error;
    }
    struct spawn_marks marks = {.cgroup_fd = cgroup_fd, .tag = has_cgroup ? 0 : process_tree_tag(tree)};
    pid_t pid = has_cgroup && cgroup_fd < 0 ? -errno : spawn(request, marks, &tree->born, problem);
    if (pid > 0)
        tree->pid = pid;
    else if (has_cgroup)
        cgroup_remove(reaper->cgroup_fd, name.text);
    /* After the spawn, to keep restarts fast. So the time that the process has used until now is not counted.
     */
    if (pid > 0 && is_reused)
        cgroup_restart_cpu_time(cgroup_fd);
    errno = pid > 0 ? 0 : -pid;
    return pid > 0;
}

void process_tree_register(struct process_tree *tree)
{
    tree->is_alive = tree->has_main = true;
    hmput(tree->reaper->children, tree->pid, tree);
}

static void stop_watching_main(struct process_tree *tree)
{
    fd_watch_close(&tree->pidfd);
    timer_cancel(&tree->checkup);
    if (tree->has_main && tree->is_adopted)
        (void)hmdel(tree->reaper->adopted, tree->pid);
    else if (tree->has_main)
        (void)hmdel(tree->reaper->children, tree->pid);
    tree->has_main = false;
}

void process_tree_main_exited(struct process_tree *tree, int status)
{
    struct reaper *reaper = tree->reaper;
    stop_watching_main(tree);
    tree->status = status;
    bool has_daemonized = tree->daemonizes && (status == 0 || status == STATUS_UNKNOWN);
    tree->spares_leftovers = has_daemonized || (tree->stop_signal && status != 0);
    DL_APPEND(reaper->ending, tree);
    reaper->has_news = true;
    reaper->recheck_ms = 1;
}

static void on_pidfd(struct fd_watch *watch, int events)
{
    (void)events;
    struct process_tree *tree = CONTAINER_OF(watch, struct process_tree, pidfd);
    process_tree_main_exited(tree, exit_watch_status(watch->fd, tree->pid, tree->born));
}

static void on_checkup(struct timer *timer)
{
    struct process_tree *tree = CONTAINER_OF(timer, struct process_tree, checkup);
    if (procfs_is_alive(tree->pid, tree->born))
        timer_set(timer, CHECKUP_MS, on_checkup);
    else
        process_tree_main_exited(tree, exit_watch_status(-1, tree->pid, tree->born));
}

static void watch_adopted(struct process_tree *tree, pid_t pid, millis born)
{
    /* Opened first, so that it is known to mean the process that is checked. */
    int pidfd = pid > 1 ? exit_watch_open(pid) : -1;
    if (pidfd >= 0 && descriptor_is_scarce(pidfd))
        close_descriptor(&pidfd);
    if (!procfs_is_alive(pid, born)) {
        close_descriptor(&pidfd);
        process_tree_main_exited(tree, exit_watch_status(-1, pid, born));
        return;
    }
    tree->pid = pid;
    tree->born = born;
    tree->has_main = true;
    hmput(tree->reaper->adopted, pid, tree);
    if (pidfd < 0 || fd_watch_open(&tree->pidfd, pidfd, UV_READABLE, on_pidfd) < 0)
        timer_set(&tree->checkup, CHECKUP_MS, on_checkup);
}

void process_tree_adopt(struct process_tree *tree, struct reaper *reaper, pid_t pid, millis born)
{
    process_tree_begin(tree, reaper);
    tree->is_alive = tree->is_adopted = true;
    watch_adopted(tree, pid, born);
}

void process_tree_resume(struct process_tree *tree, struct reaper *reaper, struct process_identity main)
{
    process_tree_begin(tree, reaper);
    tree->pid = main.pid;
    tree->born = main.born;
    if (!main.is_adopted) {
        process_tree_register(tree);
        return;
    }
    tree->is_alive = tree->is_adopted = tree->has_main = true;
    hmput(reaper->adopted, main.pid, tree);
    if (main.pidfd < 0 || fd_watch_open(&tree->pidfd, main.pidfd, UV_READABLE, on_pidfd) < 0)
        timer_set(&tree->checkup, 0, on_checkup);
}

bool process_tree_follow(struct process_tree *tree, pid_t pid)
{
    struct procfs_stat process;
    if (!tree->spares_leftovers || !procfs_read_stat(pid, &process) || process.is_dead)
        return false;
    DL_DELETE(tree->reaper->ending, tree);
    tree->prev = NULL;
    tree->daemonizes = tree->spares_leftovers = false;
    tree->status = STATUS_UNKNOWN;
    tree->pid = pid;
    tree->born = process.started;
    /* It has become the subreaper's child, unless its parent still runs. */
    tree->is_adopted = waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0;
    if (tree->is_adopted)
        watch_adopted(tree, pid, process.started);
    else
        process_tree_register(tree);
    return true;
}

int process_tree_signal(const struct process_tree *tree, int signal, bool whole_group)
{
    /* A child keeps its pid until it is reaped here; another's child may have lost it at any time. */
    if (!tree->has_main || (tree->is_adopted && !procfs_is_alive(tree->pid, tree->born)))
        return -ESRCH;
    return kill(whole_group ? -tree->pid : tree->pid, signal) == 0 ? 0 : -errno;
}

void process_tree_expect_stop(struct process_tree *tree, int signal)
{
    tree->stop_signal = signal;
    if (tree->spares_leftovers)
        tree->reaper->has_news = true;
}

void process_tree_send_stop(struct process_tree *tree, bool whole_group)
{
    if (!tree->stop_signal || process_tree_signal(tree, tree->stop_signal, whole_group) < 0)
        return;
    tree->has_signalled_group = whole_group;
    process_tree_signal(tree, SIGCONT, whole_group); /* a suspended process would not see it */
}

bool process_tree_kill(struct process_tree *tree)
{
    if (!tree->is_alive)
        return true;
    tree->spares_leftovers = tree->daemonizes = false;
    tree->stop_signal = 0;
    tree->reaper->has_news = true;
    process_tree_signal(tree, SIGKILL, true);
    if (process_tree_signal(tree, SIGKILL, false) != -EPERM)
        return true;
    if (tree->reaper->cgroup_fd >= 0)
        process_tree_kill_cgroup(tree);
    return tree->was_cgroup_killed;
}

void process_tree_abandon(struct process_tree *tree)
{
    process_tree_main_exited(tree, STATUS_UNKNOWN);
}

void process_tree_kill_cgroup(struct process_tree *tree)
{
    tree->was_cgroup_killed = true;
    cgroup_kill(tree->reaper->cgroup_fd, process_tree_cgroup_name(tree).text);
}

void reaper_remove_cgroup(const struct reaper *reaper, const char *role, const char *name)
{
    cgroup_remove(reaper->cgroup_fd,
                  process_tree_cgroup_name(&(struct process_tree){.role = role, .name = name}).text);
}

void process_tree_release(struct process_tree *tree)
{
    if (!tree->is_alive)
        return;
    if (tree->prev)
        DL_DELETE(tree->reaper->ending, tree);
    stop_watching_main(tree);
    tree->is_alive = false;
}

pid_t *process_tree_members(const struct process_tree *tree, struct orphans *orphans)
{
    pid_t *members = NULL;
    if (!tree->is_alive)
        return NULL;
    if (tree->reaper->cgroup_fd >= 0) {
        cgroup_list(tree->reaper->cgroup_fd, process_tree_cgroup_name(tree).text, &members);
        return members;
    }
    if (tree->has_main)
        arrput(members, tree->pid);
    pid_t *own = orphans ? hmget(orphans, process_tree_tag(tree)) : NULL;
    EACH (pid, own)
        arrput(members, pid);
    procfs_add_descendants(&members);
    return members;
}

static int open_own_cgroup(const struct process_tree *tree)
{
    return openat(tree->reaper->cgroup_fd, process_tree_cgroup_name(tree).text, O_PATH | O_CLOEXEC);
}

int process_tree_set_limits(struct process_tree *tree, const struct cgroup_limits *limits)
{
    if (tree->reaper->cgroup_fd < 0)
        return 0;
    AUTO_CLOSE int cgroup_fd = open_own_cgroup(tree);
    tree->has_limits = true;
    return cgroup_fd >= 0 ? controllers_set_limits(cgroup_fd, limits) : errno == ENOENT ? 0 : -errno;
}

void process_tree_set_nice(struct process_tree *tree, int nice)
{
    AUTO_CLOSE int cgroup_fd = open_own_cgroup(tree);
    tree->has_limits = true;
    controllers_set_nice(cgroup_fd, nice);
}
