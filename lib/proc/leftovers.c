#include <signal.h>
#include <unistd.h>

#include "proc/cgroup.h"
#include "proc/procfs.h"
#include "proc/reaper.h"

struct mark {
    uint64_t key; /* a tag, or the pid of a session; tags are larger than any pid */
    struct process_tree *value;
};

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

/* The children of each victim come to the subreaper, and are found by a later survey. */
static void survey(struct reaper *reaper, struct mark *marks, bool beyond_children)
{
    AUTO_ARRAY pid_t *suspects = beyond_children ? procfs_all_pids() : procfs_children(getpid());
    AUTO_ARRAY struct leftover *unsignalled = NULL;
    EACH (pid, suspects) {
        struct procfs_stat process;
        bool is_main = hmgeti(reaper->children, pid) >= 0 || hmgeti(reaper->adopted, pid) >= 0;
        if (is_main || !procfs_read_stat(pid, &process) || process.session == getsid(0))
            continue;
        struct process_tree *tree = hmget(marks, procfs_tag(pid));
        if (!tree)
            tree = hmget(marks, (uint64_t)process.session);
        if (!tree || (process.is_dead && tree->is_adopted))
            continue;
        if (owes_stop_signal(tree)) {
            arrput(unsignalled, ((struct leftover){tree, pid, process.group}));
            AUTO_ARRAY pid_t *children = beyond_children ? NULL : procfs_children(pid);
            EACH (child, children)
                arrput(suspects, child);
        }
        if (tree->spares_leftovers) {
            tree->has_leftovers |= kill(pid, 0) == 0;
            continue;
        }
        /* Its group too, or a process that forks and exits without pause would always be one step ahead. */
        if (process.group > 1)
            kill(-process.group, SIGKILL);
        /* What may not be killed cannot be waited for. */
        tree->has_leftovers |= kill(pid, SIGKILL) == 0;
    }
    /* Only now, because the children of a process that exits move to another parent. */
    EACH (leftover, unsignalled)
        pass_on_stop_signal(leftover);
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
    /* Some kernels go on killing what is born in a cgroup that has once been purged. */
    bool is_reusable = tree->recurs && !tree->was_purged;
    struct cgroup_name name = process_tree_cgroup_name(tree);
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
        survey(reaper, marks, any_adopted);
    hmfree(marks);
}
