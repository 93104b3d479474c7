#include "proc/membership.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "proc/procfs.h"
#include "proc/reaper.h"

static bool bears_mark(pid_t pid, const struct process_tree *tree)
{
    const char *cgroup = tree->reaper->identity.cgroup;
    if (!cgroup)
        return procfs_tag(pid) == process_tree_tag(tree);
    AUTO_FREE char *path = xasprintf("/proc/%d/cgroup", pid);
    AUTO_FREE char *wanted = xasprintf("%s/%s", strrchr(cgroup, '/'), process_tree_cgroup_name(tree).text);
    AUTO_TEXT struct text cgroups = {0};
    file_read(AT_FDCWD, path, SIZE_MAX, &cgroups);
    const char *found = strstr(text_string(&cgroups), wanted);
    return found && strchr("/\n", found[strlen(wanted)]);
}

enum membership membership_of(pid_t pid, const struct process_tree *tree)
{
    /* A child keeps its pid until it is reaped. */
    if (tree->has_main && !tree->is_adopted && pid == tree->pid)
        return MEMBERSHIP_INSIDE;
    struct procfs_stat process;
    /* Its ancestors count too, because `su` and `sudo` may give it another session, cgroup and limits. */
    for (pid_t each = pid; each > 1 && tree->reaper && procfs_read_stat(each, &process);
         each = process.parent)
        if ((tree->pid && process.session == tree->pid) || bears_mark(each, tree))
            return MEMBERSHIP_INSIDE;
    /* It may have gone while it was looked at. */
    return pid > 0 && procfs_read_stat(pid, &process) ? MEMBERSHIP_OUTSIDE : MEMBERSHIP_UNKNOWN;
}
