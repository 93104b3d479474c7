#include <signal.h>
#include <unistd.h>

#include "proc/cgroup.h"
#include "proc/procfs.h"
#include "proc/reaper.h"

struct mark {
    uint64_t key; /* a tag, or the pid of a session; tags are larger than any pid */
    struct process_tree *value;
};

enum { MOST_LISTINGS = 100 };

struct leftover {
    struct process_tree *tree;
    pid_t pid, group;
};

static bool owes_stop_signal(const struct process_tree *tree)
{
    return tree->spares_leftovers && tree->stop_signal && !tree->has_signalled_leftovers;
}

/* The main process's group is signalled as one, which also reaches a child that is being forked. */
static void pass_on_stop_signal(struct leftover leftover)
{
    struct process_tree *tree = leftover.tree;
    bool is_in_group = leftover.group > 1 && leftover.group == tree->pid;
    tree->has_signalled_leftovers = true;
    if (is_in_group && tree->has_signalled_group)
        return;
    tree->has_signalled_group |= is_in_group;
    pid_t target = is_in_group ? -leftover.group : leftover.pid;
    kill(target, tree->stop_signal);
    kill(target, SIGCONT);
}

/* Kills the process if it bears a mark, or queues it for its stop signal. False if it ended first, and so may
 * have left a child that is not listed. */
static bool examine(struct mark *marks, pid_t pid, struct leftover **unsignalled)
{
    struct process_tree *tree = hmget(marks, procfs_tag(pid));
    struct procfs_stat process;
    if (!procfs_read_stat(pid, &process))
        return false;
    if (!tree)
        tree = hmget(marks, (uint64_t)process.session);
    if (!tree || process.session == getsid(0))
        return true;
    if (process.is_dead && tree->is_adopted)
        return false;
    if (owes_stop_signal(tree))
        arrput(*unsignalled, ((struct leftover){tree, pid, process.group}));
    /* Its group too, or a process that forks and exits without pause would always be one step ahead. */
    if (process.group > 1 && !tree->spares_leftovers)
        kill(-process.group, SIGKILL);
    /* What may not be killed cannot be waited for. */
    bool is_reached = kill(pid, tree->spares_leftovers ? 0 : SIGKILL) == 0;
    tree->has_leftovers |= is_reached;
    return is_reached;
}

/* The children of each killed process come to the subreaper, and are found by a later scan. Those of an
 * adopted tree go elsewhere, so all processes are listed, and then the new ones, until none has ended
 * unexamined. The stop signal is sent only once, so that too takes listings until none brings a new process:
 * one that exits meanwhile leaves its children to the subreaper. */
static void scan(struct reaper *reaper, struct mark *marks, bool beyond_children)
{
    struct mark *seen = NULL;
    AUTO_ARRAY struct leftover *unsignalled = NULL;
    unsigned shortages = procfs_shortages();
    bool is_complete = false;
    for (int listing = 0; !is_complete && listing < MOST_LISTINGS; listing++) {
        AUTO_ARRAY pid_t *candidates = beyond_children ? procfs_all_pids() : procfs_children(getpid());
        is_complete = true;
        EACH (pid, candidates) {
            if (hmgeti(reaper->children, pid) >= 0 || hmgeti(reaper->adopted, pid) >= 0 ||
                hmgeti(seen, (uint64_t)pid) >= 0)
                continue;
            hmput(seen, (uint64_t)pid, NULL);
            ptrdiff_t queued = arrlen(unsignalled);
            is_complete &= examine(marks, pid, &unsignalled);
            if (beyond_children || arrlen(unsignalled) == queued)
                continue;
            is_complete = false;
            AUTO_ARRAY pid_t *children = procfs_children(pid);
            EACH (child, children)
                arrput(candidates, child);
        }
        is_complete |= !beyond_children && !unsignalled;
    }
    hmfree(seen);
    /* Only now, because the children of a process that exits move to another parent. */
    EACH (leftover, unsignalled)
        pass_on_stop_signal(leftover);
    for (ptrdiff_t index = 0; procfs_shortages() != shortages && index < hmlen(marks); index++)
        marks[index].value->has_leftovers = true;
}

static void signal_cgroup(const struct reaper *reaper, struct process_tree *tree)
{
    AUTO_ARRAY pid_t *members = NULL;
    cgroup_list(reaper->cgroup_fd, process_tree_cgroup_name(tree).text, &members);
    EACH (pid, members)
        pass_on_stop_signal((struct leftover){tree, pid, getpgid(pid)});
}

static void clear_cgroup(const struct reaper *reaper, struct process_tree *tree)
{
    /* Some kernels go on killing new processes in a cgroup after one use of cgroup.kill. Nor shall the next
     * start inherit limits, or what was counted against them. */
    bool is_reusable = tree->recurs && !tree->was_cgroup_killed && !tree->has_limits;
    struct cgroup_name name = process_tree_cgroup_name(tree);
    if (tree->has_limits)
        tree->ran_out_of_memory |= controllers_ran_out_of_memory(reaper->cgroup_fd, name.text);
    tree->has_spare_cgroup = is_reusable && cgroup_is_vacant(reaper->cgroup_fd, name.text);
    tree->has_leftovers = !tree->has_spare_cgroup && !cgroup_remove(reaper->cgroup_fd, name.text);
    if (tree->has_leftovers && !tree->spares_leftovers)
        process_tree_kill_cgroup(tree);
    else if (tree->has_leftovers && owes_stop_signal(tree))
        signal_cgroup(reaper, tree);
}

void leftovers_kill(struct reaper *reaper)
{
    struct mark *marks = NULL;
    bool any_adopted = false;
    struct process_tree *tree;
    DL_FOREACH (reaper->ending, tree) {
        tree->has_leftovers = false;
        if (reaper->cgroup_fd >= 0) {
            clear_cgroup(reaper, tree);
        } else {
            hmput(marks, process_tree_tag(tree), tree);
            if (tree->pid > 1)
                hmput(marks, (uint64_t)tree->pid, tree);
            any_adopted |= tree->is_adopted;
        }
    }
    if (marks)
        scan(reaper, marks, any_adopted);
    hmfree(marks);
}
